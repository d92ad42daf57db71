package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Case.BURST;
import static io.github.verbs4j.bench.Case.MANY;

import io.github.verbs4j.bench.Case.Work;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** A Java contender's queues, with the sizes that queues.c gives C's. JNI and DiSNI use their native handles. */
final class Queues {
    private static final int SHALLOW = 64;

    final Fabric fabric = Fabric.system();
    final MemoryRegion region;
    final CompletionQueue sendCq;
    final CompletionQueue receiveCq;
    final QueuePair[] qps;

    /** Null unless the case needs one. */
    final SharedReceiveQueue srq;

    /** Null unless the case sends datagrams. */
    final AddressHandle destination;

    final long peer;
    final int peerNumber;

    Queues(Case of, Caller caller) {
        Work work = of.work();
        // The direct path tries itself on the card first, and waits for the completions.
        Thread card = Thread.ofPlatform().daemon().start(Queues::runCardUntilInterrupted);
        ProtectionDomain pd = fabric.open().allocatePd();
        region = pd.allocate(2 * Case.SOURCE_BYTES, Access.REMOTE_WRITE);
        CompletionQueueSpec completions = CompletionQueueSpec.builder(work == Work.MANY_QPS ? MANY : BURST)
                .extended(caller == Caller.EXTENDED)
                .singleThreaded(caller == Caller.SINGLE_THREADED)
                .direct(caller == Caller.DIRECT)
                .build();
        sendCq = pd.context().createCq(completions);
        receiveCq = pd.context().createCq(completions);
        srq = work == Work.SRQ ? pd.createSrq(BURST) : null;
        qps = new QueuePair[work == Work.MANY_QPS ? MANY : 1];
        QueuePairSpec spec = specOf(work, caller);
        Arrays.setAll(qps, _ -> pd.createQueuePair(spec));
        stop(card);
        // As in any program that has run for a while, the garbage of the set-up no longer lies between the queues.
        System.gc();

        Endpoint own = qps[0].endpoint();
        peer = NativeContender.openPeer(of, region.segment(), own.queuePairNumber(), own.psn());
        peerNumber = peer == 0 ? 0 : NativeContender.numberOf(peer);
        destination = work == Work.UD ? pd.createAh(qps[0].addressOf(own)) : null;
        for (QueuePair qp : qps) {
            switch (work) {
                case UD -> qp.activate();
                case SRQ ->
                    qp.connect(Endpoint.builder(peerNumber)
                            .psn(0)
                            .lid(own.lid())
                            .mtu(own.mtu())
                            .build());
                default -> qp.connect(qp.endpoint());
            }
        }
    }

    private QueuePairSpec specOf(Work work, Caller caller) {
        int depth = work == Work.MANY_QPS ? SHALLOW : BURST;
        QueuePairSpec.Builder spec =
                work == Work.UD ? QueuePairSpec.datagram().inlineBytes(Case.BYTES) : QueuePairSpec.reliable();
        spec.sendCompletionQueue(sendCq).receiveCompletionQueue(receiveCq).sendDepth(depth);
        if (srq == null) {
            spec.receiveDepth(depth);
        } else {
            spec.sharedReceiveQueue(srq);
        }
        if (caller == Caller.EXTENDED) {
            spec.extended(Operation.SEND, work == Work.UD ? Operation.SEND : Operation.WRITE);
        }
        return spec.threadDomain(caller == Caller.THREAD_DOMAIN).build();
    }

    private static void runCardUntilInterrupted() {
        while (!Thread.interrupted()) {
            Mlx5Library.runCard(0);
            LockSupport.parkNanos(1_000_000);
        }
    }

    private static void stop(Thread card) {
        card.interrupt();
        try {
            card.join();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** The direct path and thread domains are preferences. This says why the caller's was not met, if it was not. */
    Optional<String> shortfall(Caller caller) {
        if (caller == Caller.DIRECT && !(sendCq.isDirect() && receiveCq.isDirect())) {
            return Optional.of(sendCq.whyNotDirect().or(receiveCq::whyNotDirect).orElseThrow());
        }
        return caller == Caller.THREAD_DOMAIN && !qps[0].spec().threadDomain()
                ? Optional.of("it got no thread domain")
                : Optional.empty();
    }
}
