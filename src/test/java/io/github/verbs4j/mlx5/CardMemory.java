package io.github.verbs4j.mlx5;

import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_CQ;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_QP;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_SRQ;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.mlx5dv_cq;
import io.github.verbs4j.internal.abi.mlx5dv_obj;
import io.github.verbs4j.internal.abi.mlx5dv_qp;
import io.github.verbs4j.internal.abi.mlx5dv_srq;
import io.github.verbs4j.internal.binding.SharedLibraries;
import io.github.verbs4j.internal.calls.Libmlx5;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.QueuePair;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** What the card sees of one queue pair and its completion queue, found with no help from the direct path's code. */
final class CardMemory {
    private static final int ARMING_REGISTER = 0x20;

    final MemorySegment sendRing;

    /** The queue pair's own, or the shared queue's. */
    final MemorySegment receiveRing;

    final int receiveStride;
    final MemorySegment sendRecord;
    final MemorySegment receiveRecord;
    final MemorySegment firstHalf;
    final MemorySegment secondHalf;
    final MemorySegment completionRecords;
    final MemorySegment armingRegister;
    final int completionQueueNumber;

    CardMemory(QueuePair qp, CompletionQueue cq) {
        Arena arena = Arena.ofAuto();
        Libmlx5 library = requireNonNull(
                SharedLibraries.bindMlx5(cq.context().unsafeNativeHandle().address(), failure -> failure));
        MemorySegment request = mlx5dv_obj.allocate(arena);
        MemorySegment pair = ask(request, mlx5dv_obj.qp$offset(), qp.unsafeNativeHandle(), mlx5dv_qp.allocate(arena));
        MemorySegment queue = ask(request, mlx5dv_obj.cq$offset(), cq.unsafeNativeHandle(), mlx5dv_cq.allocate(arena));
        Optional<MemorySegment> shared = qp.spec()
                .sharedReceiveQueue()
                .map(srq ->
                        ask(request, mlx5dv_obj.srq$offset(), srq.unsafeNativeHandle(), mlx5dv_srq.allocate(arena)));
        library.mlx5dvInitObj(request, MLX5DV_OBJ_QP() | MLX5DV_OBJ_CQ() | (shared.isPresent() ? MLX5DV_OBJ_SRQ() : 0));

        MemorySegment sends = mlx5dv_qp.sq(pair);
        sendRing = at(mlx5dv_qp.sq.buf(sends), 0, mlx5dv_qp.sq.wqe_cnt(sends) * mlx5dv_qp.sq.stride(sends));
        sendRecord = at(mlx5dv_qp.dbrec(pair), Integer.BYTES, Integer.BYTES);
        if (shared.isPresent()) {
            receiveStride = mlx5dv_srq.stride(shared.get());
            receiveRing = at(mlx5dv_srq.buf(shared.get()), 0, (mlx5dv_srq.tail(shared.get()) + 1) * receiveStride);
            receiveRecord = at(mlx5dv_srq.dbrec(shared.get()), 0, Integer.BYTES);
        } else {
            MemorySegment receives = mlx5dv_qp.rq(pair);
            receiveStride = mlx5dv_qp.rq.stride(receives);
            receiveRing = at(mlx5dv_qp.rq.buf(receives), 0, mlx5dv_qp.rq.wqe_cnt(receives) * receiveStride);
            receiveRecord = at(mlx5dv_qp.dbrec(pair), 0, Integer.BYTES);
        }
        MemorySegment register = mlx5dv_qp.bf(pair);
        firstHalf = at(mlx5dv_qp.bf.reg(register), 0, Long.BYTES);
        secondHalf = at(mlx5dv_qp.bf.reg(register), mlx5dv_qp.bf.size(register), Long.BYTES);
        completionRecords = at(mlx5dv_cq.dbrec(queue), 0, 2 * Integer.BYTES);
        armingRegister = at(mlx5dv_cq.cq_uar(queue), ARMING_REGISTER, Long.BYTES);
        completionQueueNumber = mlx5dv_cq.cqn(queue);
    }

    private static MemorySegment ask(MemorySegment request, long member, MemorySegment object, MemorySegment answer) {
        request.set(ADDRESS, member, object);
        request.set(ADDRESS, member + ADDRESS.byteSize(), answer);
        return answer;
    }

    private static MemorySegment at(MemorySegment pointer, int offset, int bytes) {
        return Memory.at(pointer.address() + offset, bytes);
    }
}
