package io.github.verbs4j.races;

import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/** Posts and polls against the closing of the objects that a provider follows. */
final class PostRaces {
    private PostRaces() {}

    static void send(RaceRunner runner, Function<RaceResources, AutoCloseable> target) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            runner.race(resources, resources::send, target.apply(resources)::close);
        }
    }

    static void sendAgainstContext(RaceRunner runner) throws Exception {
        try (Context context = runner.fabric.open();
                RaceResources resources = new RaceResources(runner, context).reliable()) {
            runner.race(resources, resources::send, context::close);
        }
    }

    /** The user thread, once refused, closes the queue pair's other parent while the first close is still under way. */
    static void sendAgainstTwoCloses(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            runner.race(
                    resources,
                    () -> {
                        try {
                            resources.send();
                        } catch (ClosedResourceException refused) {
                            resources.cq.close();
                            throw refused;
                        }
                    },
                    resources.pd::close);
        }
    }

    static void listAgainstQueuePair(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            runner.race(resources, resources::sendList, resources.qp::close);
        }
    }

    static void receiveAgainstQueuePair(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            runner.race(resources, resources::receive, resources.qp::close);
        }
    }

    static void receiveAgainstSharedQueue(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).shared()) {
            runner.race(resources, resources::receiveShared, resources.srq::close);
        }
    }

    static void pollAgainstQueue(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner)) {
            runner.race(resources, resources::poll, resources.cq::close);
        }
    }

    static void datagramAgainstAddressHandle(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).datagram()) {
            Endpoint self = resources.qp.endpoint();
            AddressHandle route = resources.pd.createAh(resources.qp.addressOf(self));
            resources
                    .request
                    .from(resources.region, 0, RaceResources.BYTES)
                    .to(route, self.queuePairNumber(), self.qkey());
            resources.requestsMayFail = true;
            runner.race(resources, resources::send, route::close);
        }
    }

    /** The Cleaner is working through a domain's dropped resources when the domain closes, and a second thread posts in it. */
    static void cleanerAgainstDomain(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            for (int i = 0; i < 8; i++) {
                if (runner.connectsByHand) {
                    resources.pd.createAh(resources.qp.addressOf(resources.qp.endpoint()));
                }
                resources.pd.register(runner.memory);
                resources.pd.createQueuePair(QueuePairSpec.reliable()
                        .completionQueue(CompletionQueues.create(runner.context, RaceResources.DEPTH))
                        .sharedReceiveQueue(resources.pd.createSrq(RaceResources.DEPTH))
                        .sendDepth(RaceResources.DEPTH)
                        .build());
            }
            long lead = runner.random.nextLong(500_000);
            runner.race(resources, resources::send, () -> {
                GarbageCollection.startCollection();
                LockSupport.parkNanos(lead);
                resources.pd.close();
            });
        }
    }
}
