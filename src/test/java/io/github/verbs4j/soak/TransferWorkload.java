package io.github.verbs4j.soak;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** Sends, writes, reads and atomics over one reliable connection, at random sizes and offsets. */
final class TransferWorkload implements Workload {
    private static final int COUNTER = 0;
    private static final int LARGEST = 16 << 10;

    private final QueuePairFixture near;
    private final QueuePairFixture far;
    private final SplittableRandom random;
    private long counter;

    /** The two sides are connected, and their memory is still zero. */
    TransferWorkload(QueuePairFixture near, QueuePairFixture far, long seed) {
        this.near = near;
        this.far = far;
        random = new SplittableRandom(seed);
    }

    static TransferWorkload connect(Context context, long seed) {
        QueuePairFixture near = new QueuePairFixture(context);
        QueuePairFixture far = new QueuePairFixture(context);
        Pairs.connect(near, far, QueuePairSpec.reliable());
        return new TransferWorkload(near, far, seed);
    }

    @Override
    public int step() throws InterruptedException {
        int length = 1 + random.nextInt(LARGEST >> random.nextInt(12));
        int here = random.nextInt(Long.BYTES, QueuePairFixture.REGION_BYTES - length);
        int there = random.nextInt(Long.BYTES, QueuePairFixture.REGION_BYTES - length);
        MemorySegment local = near.memory.segment().asSlice(here, length);
        MemorySegment remote = far.memory.segment().asSlice(there, length);
        RemoteRegion target = far.memory.remote();
        SendRequest request = new SendRequest().from(near.memory, here, length);

        far.postReceive(there, there, length);
        carry(request.send(), local, remote, "send");
        carry(request.write(target, there), local, remote, "write");
        carry(request.read(target, there).into(near.memory, here, length), remote, local, "read");

        if (!Capability.ATOMICS.isPresent()) {
            return 3;
        }
        long addend = random.nextInt();
        atomic(request.fetchAndAdd(target, COUNTER, addend), counter + addend);
        long replacement = random.nextLong();
        atomic(request.compareAndSwap(target, COUNTER, counter, replacement), replacement);
        return 5;
    }

    private void carry(SendRequest request, MemorySegment source, MemorySegment destination, String what)
            throws InterruptedException {
        long serial = random.nextLong();
        Payload.fill(source, serial);
        run(request.id(serial));
        if (what.equals("send")) {
            Payload.checkValue(far.cq.take().orThrow().length(), source.byteSize(), "length of a receive");
        } else if (what.equals("write") && Capability.IWARP.isPresent()) {
            // There a write completes once it is sent. It has arrived when a later read has come back.
            run(new SendRequest().read(far.memory.remote(), COUNTER).into(near.memory, COUNTER, Long.BYTES));
        }
        Payload.check(destination, serial, what);
    }

    private void atomic(SendRequest request, long next) throws InterruptedException {
        run(request.into(near.memory, COUNTER, Long.BYTES));
        Payload.checkValue(near.memory.segment().get(JAVA_LONG, COUNTER), counter, "result of an atomic");
        counter = next;
    }

    private void run(SendRequest request) throws InterruptedException {
        near.qp.post(request);
        Payload.checkValue(near.cq.take().orThrow().id(), request.id(), "id of a completion");
    }
}
