package io.github.verbs4j.internal.mlx5;

import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_AH;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_CQ;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_QP;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_OBJ_SRQ;
import static java.lang.foreign.ValueLayout.ADDRESS;

import io.github.verbs4j.internal.abi.mlx5dv_ah;
import io.github.verbs4j.internal.abi.mlx5dv_cq;
import io.github.verbs4j.internal.abi.mlx5dv_obj;
import io.github.verbs4j.internal.abi.mlx5dv_qp;
import io.github.verbs4j.internal.abi.mlx5dv_srq;
import io.github.verbs4j.internal.calls.Libmlx5;
import io.github.verbs4j.internal.lifetime.QueueGuard;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Asks libmlx5 where a queue's rings are ({@code mlx5dv_init_obj}). Thread-safe. */
public final class Mlx5Rings {
    private final Libmlx5 library;

    public Mlx5Rings(Libmlx5 library) {
        this.library = library;
    }

    /** From now on libmlx5 leaves a closed queue pair's completions in this queue, and must not poll it. */
    public CompletionRing completions(MemorySegment queue) {
        MemorySegment found = describe(MLX5DV_OBJ_CQ(), mlx5dv_obj.cq$offset(), queue, mlx5dv_cq.sizeof());
        return new CompletionRing(
                mlx5dv_cq.buf(found).address(),
                mlx5dv_cq.cqe_cnt(found),
                mlx5dv_cq.cqe_size(found),
                mlx5dv_cq.dbrec(found).address(),
                mlx5dv_cq.cq_uar(found).address(),
                mlx5dv_cq.cqn(found));
    }

    /** The register of a queue pair that is in a thread domain, which libmlx5 gives to nobody outside that domain. */
    public Doorbell doorbell(MemorySegment queuePair, boolean shared) {
        MemorySegment register = mlx5dv_qp.bf(describeQueuePair(queuePair));
        return new Doorbell(mlx5dv_qp.bf.reg(register).address(), mlx5dv_qp.bf.size(register), shared);
    }

    public SendRing sends(MemorySegment queuePair, Doorbell doorbell, QueuePairShape shape) {
        MemorySegment found = describeQueuePair(queuePair);
        MemorySegment queue = mlx5dv_qp.sq(found);
        // The record's first word counts receives, and its second sends.
        long record = mlx5dv_qp.dbrec(found).address() + Integer.BYTES;
        return new SendRing(mlx5dv_qp.sq.buf(queue).address(), mlx5dv_qp.sq.wqe_cnt(queue), record, doorbell, shape);
    }

    public ReceiveRing receives(MemorySegment queuePair, QueuePairShape shape) {
        MemorySegment found = describeQueuePair(queuePair);
        MemorySegment queue = mlx5dv_qp.rq(found);
        return new OwnReceiveRing(
                mlx5dv_qp.rq.buf(queue).address(),
                mlx5dv_qp.rq.wqe_cnt(queue),
                mlx5dv_qp.rq.stride(queue),
                mlx5dv_qp.dbrec(found).address(),
                shape.receiveDepth());
    }

    /** No queue pair may have used the queue yet. {@code earlyIds} are those of the receives that libmlx5 has posted. */
    public ReceiveRing sharedReceives(MemorySegment queue, long[] earlyIds, QueueGuard guard) {
        MemorySegment found = describe(MLX5DV_OBJ_SRQ(), mlx5dv_obj.srq$offset(), queue, mlx5dv_srq.sizeof());
        return new SharedReceiveRing(
                mlx5dv_srq.buf(found).address(),
                mlx5dv_srq.stride(found),
                mlx5dv_srq.dbrec(found).address(),
                mlx5dv_srq.tail(found),
                earlyIds,
                guard);
    }

    /** The address of an address handle's {@code mlx5_wqe_av}, which lives as long as the handle. */
    public long vector(MemorySegment handle) {
        return mlx5dv_ah
                .av(describe(MLX5DV_OBJ_AH(), mlx5dv_obj.ah$offset(), handle, mlx5dv_ah.sizeof()))
                .address();
    }

    private MemorySegment describeQueuePair(MemorySegment queuePair) {
        return describe(MLX5DV_OBJ_QP(), mlx5dv_obj.qp$offset(), queuePair, mlx5dv_qp.sizeof());
    }

    /** Each member of {@code mlx5dv_obj} is a pointer to the object, and then one to the answer. */
    private MemorySegment describe(long type, long member, MemorySegment object, long answerBytes) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment request = mlx5dv_obj.allocate(arena);
            MemorySegment answer = arena.allocate(answerBytes, Long.BYTES);
            request.set(ADDRESS, member, object);
            request.set(ADDRESS, member + ADDRESS.byteSize(), answer);
            library.mlx5dvInitObj(request, type);
            return Memory.copyToHeap(answer);
        }
    }
}
