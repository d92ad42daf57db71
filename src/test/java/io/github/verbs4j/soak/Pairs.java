package io.github.verbs4j.soak;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;

/**
 * Connects the pairs that last the whole soak, by hand where the device allows it. The short-lived pairs prefer the
 * connection manager, so a device that has both ways is soaked in both.
 */
final class Pairs {
    private Pairs() {}

    /** Returns a context for both ends. */
    static Context context(Fabric fabric) {
        return Capability.MANUAL_CONNECTION.isPresent() ? fabric.open() : PairFixture.getConnectionContext(fabric);
    }

    /** Gives each end a new reliable queue pair. The client must send first. */
    static void connect(QueuePairFixture client, QueuePairFixture server, QueuePairSpec.Builder serverSpec) {
        if (Capability.MANUAL_CONNECTION.isPresent()) {
            client.createQueuePair(QueuePairSpec.reliable()).connectTo(server.createQueuePair(serverSpec));
        } else {
            PairFixture.connect(client, QueuePairSpec.reliable(), server, serverSpec);
        }
    }
}
