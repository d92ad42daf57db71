package io.github.verbs4j.races;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The resources of one race, and the steps that use them. Each race gets new ones, so that their guards start unbiased.
 */
final class RaceResources implements AutoCloseable {
    static final int MEMORY_BYTES = 4096;
    static final int BYTES = 32;
    static final int DEPTH = 16;

    /** The trap device expects this value in every inline byte. */
    static final byte INLINE_BYTE = 0x5a;

    /** The methods below that call the data path. */
    static final List<String> STEPS = List.of("send", "sendList", "receive", "receiveShared", "poll");

    final ProtectionDomain pd;
    final CompletionQueue cq;
    final MemoryRegion region;
    final SendRequest request = new SendRequest();
    QueuePair qp;
    RemoteRegion target;
    SharedReceiveQueue srq;

    /** Set where a request may name something that is closed before the device gets to it. */
    boolean requestsMayFail;

    private final boolean connectsByHand;
    private final MemorySegment memory;
    private final ReceiveRequest receive;
    private final SendRequest[] list = {request, request, request};
    private final CompletionHandler handler = this::check;
    private @Nullable QueuePairFixture peer;

    RaceResources(RaceRunner runner) {
        this(runner, runner.context);
    }

    RaceResources(RaceRunner runner, Context context) {
        connectsByHand = runner.connectsByHand;
        memory = runner.memory.fill((byte) 0);
        pd = context.allocatePd();
        cq = CompletionQueues.create(context, 16 * DEPTH);
        region = pd.register(memory, Access.REMOTE_WRITE);
        receive = new ReceiveRequest().into(region, 0, BYTES);
    }

    /** Adds a reliable queue pair that writes to the start of the race's memory, through itself if it can. */
    RaceResources reliable() {
        if (connectsByHand) {
            qp = pd.createQueuePair(spec(QueuePairSpec.reliable()));
            qp.connect(qp.endpoint());
            target = region.remote();
        } else {
            connectToPeer();
        }
        request.write(target, 0).from(region, BYTES, BYTES);
        return this;
    }

    /** The peer has a domain and a queue of its own, so that no raced close ends the connection from its side. */
    private void connectToPeer() {
        QueuePairFixture near = new QueuePairFixture(pd, cq);
        QueuePairFixture far = new QueuePairFixture(pd.context());
        peer = far;
        PairFixture.connect(near, sized(QueuePairSpec.reliable()), far, QueuePairSpec.reliable());
        qp = near.qp;
        target = far.pd.register(memory, Access.REMOTE_WRITE).remote();
    }

    RaceResources datagram() {
        qp = pd.createQueuePair(spec(QueuePairSpec.datagram()));
        qp.activate();
        return this;
    }

    /** Adds a shared receive queue, and a queue pair that depends on it. */
    RaceResources shared() {
        srq = pd.createSrq(DEPTH);
        qp = pd.createQueuePair(spec(QueuePairSpec.reliable().sharedReceiveQueue(srq)));
        return this;
    }

    QueuePairSpec spec(QueuePairSpec.Builder kind) {
        return sized(kind).completionQueue(cq).build();
    }

    private static QueuePairSpec.Builder sized(QueuePairSpec.Builder kind) {
        return kind.sendDepth(DEPTH).inlineBytes(BYTES);
    }

    void send() {
        qp.tryPost(request);
        cq.poll(handler, DEPTH);
    }

    void sendList() {
        qp.tryPost(list, 0, list.length);
        cq.poll(handler, DEPTH);
    }

    void receive() {
        qp.tryPost(receive);
    }

    void receiveShared() {
        srq.tryPost(receive);
    }

    void poll() {
        cq.poll(handler, DEPTH);
    }

    private void check(CompletionView completion) {
        if (!requestsMayFail) {
            completion.orThrow();
        }
    }

    /** Checks that no write has brought anything but {@link #INLINE_BYTE}. */
    void requireNoFreedByteArrived() {
        for (byte arrived : memory.asSlice(0, BYTES).toArray(JAVA_BYTE)) {
            if (arrived != 0 && arrived != INLINE_BYTE) {
                throw new AssertionError("inline bytes were read after they were freed");
            }
        }
    }

    @Override
    public void close() {
        pd.close();
        cq.close();
        if (peer != null) {
            peer.pd.close();
            peer.cq.close();
        }
    }
}
