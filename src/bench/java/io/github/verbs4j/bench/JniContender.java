package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Case.sourceOf;
import static io.github.verbs4j.bench.Case.targetOf;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_INLINE;
import static io.github.verbs4j.internal.abi.Abi.IBV_SEND_SIGNALED;

import io.github.verbs4j.bench.Case.Work;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.verbs.Endpoint;
import java.util.stream.Stream;

/** Bare JNI, which stores only the fields that change. */
final class JniContender extends JavaContender {
    private final long[] many;
    private final long qp;
    private final long srq;
    private final long memory;
    private final long sends;
    private final long receives;
    private final long completions;

    JniContender(Case of, Queues queues) {
        super(of, queues);
        many = Stream.of(queues.qps)
                .mapToLong(each -> each.unsafeNativeHandle().address())
                .toArray();
        qp = many[0];
        srq = queues.srq == null ? 0 : queues.srq.unsafeNativeHandle().address();
        memory = queues.region.segment().address();
        int key = queues.region.localKey();
        int opcode = of.work().writes() ? Opcodes.RDMA_WRITE : Opcodes.SEND;
        sends = Jni.newSlots(length, opcode, key, queues.region.remote().key());
        receives = Jni.newSlots(length, 0, key, 0);
        completions = Jni.newCompletions(length);
        if (of.work() == Work.UD) {
            addressDatagrams();
        }
        long sendCq = queues.sendCq.unsafeNativeHandle().address();
        long receiveCq = queues.receiveCq.unsafeNativeHandle().address();
        boolean single = length == 1;
        Runnable post = switch (of.work()) {
            case WRITE, EMPTY -> single ? this::postWrite : this::postWrites;
            case SEND -> single ? this::postSend : this::postSends;
            case UD -> single ? this::postDatagram : this::postDatagrams;
            case SRQ -> single ? this::postSharedReceive : this::postSharedReceives;
            case MANY_QPS -> this::postWriteInTurn;
            case IDIOM, SHARED -> throw new IllegalArgumentException("case " + of.name() + " has no JNI variant");
        };
        if (single) {
            use(post, () -> pollOne(sendCq), () -> pollOne(receiveCq));
        } else {
            use(post, () -> pollList(sendCq), () -> pollList(receiveCq));
        }
    }

    private void addressDatagrams() {
        for (int i = 0; i < length; i++) {
            long slot = sends + i * Jni.SLOT_BYTES;
            Memory.putInt(slot, Layouts.WR_FLAGS, IBV_SEND_SIGNALED() | IBV_SEND_INLINE());
            Memory.putLong(
                    slot, Layouts.WR_AH, queues.destination.unsafeNativeHandle().address());
            Memory.putInt(slot, Layouts.WR_REMOTE_QP, queues.peerNumber);
            Memory.putInt(slot, Layouts.WR_REMOTE_QKEY, Endpoint.DEFAULT_QKEY);
        }
    }

    private void send(long to, int count, boolean writes) {
        for (int i = 0; i < count; i++) {
            long id = nextSend++;
            long slot = sends + i * Jni.SLOT_BYTES;
            Jni.fill(slot, id, memory + sourceOf(id), bytes);
            if (writes) {
                Memory.putLong(slot, Layouts.WR_REMOTE_ADDRESS, memory + targetOf(id));
            }
        }
        require(Jni.postSend(to, sends));
    }

    private long nextReceives(int count) {
        for (int i = 0; i < count; i++) {
            long id = nextReceive++;
            Jni.fill(receives + i * Jni.SLOT_BYTES, id, memory + targetOf(id), bytes);
        }
        return receives;
    }

    private static void require(int error) {
        if (error != 0) {
            throw new IllegalStateException("a post failed with errno " + error);
        }
    }

    private void postWrite() {
        send(qp, 1, true);
    }

    private void postWrites() {
        send(qp, length, true);
    }

    private void postWriteInTurn() {
        send(many[nextTurn()], 1, true);
    }

    private void postSend() {
        require(Jni.postReceive(qp, nextReceives(1)));
        send(qp, 1, false);
    }

    private void postSends() {
        require(Jni.postReceive(qp, nextReceives(length)));
        send(qp, length, false);
    }

    private void postDatagram() {
        send(qp, 1, false);
    }

    private void postDatagrams() {
        send(qp, length, false);
    }

    private void postSharedReceive() {
        require(Jni.postSharedReceive(srq, nextReceives(1)));
    }

    private void postSharedReceives() {
        require(Jni.postSharedReceive(srq, nextReceives(length)));
    }

    private int pollOne(long cq) {
        int count = Jni.poll(cq, 1, completions);
        if (count == 1) {
            idSum += Jni.idOf(completions);
        }
        return count;
    }

    private int pollList(long cq) {
        int count = Jni.poll(cq, length, completions);
        for (int i = 0; i < count; i++) {
            idSum += Jni.idOf(completions + i * Layouts.WC_BYTES);
        }
        return count;
    }
}
