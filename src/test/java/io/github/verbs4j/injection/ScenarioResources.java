package io.github.verbs4j.injection;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** The resources that a scenario has created and must close. Its peer runs on a second fabric, which has no faults. */
final class ScenarioResources implements AutoCloseable {
    interface Peer {
        void run(Fabric fabric) throws InterruptedException;
    }

    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private final List<Arena> arenas = new ArrayList<>();
    private final List<BackgroundTask<Boolean>> peers = new ArrayList<>();
    private final Fabric peerFabric = Fabric.software();

    <T extends AutoCloseable> T add(T resource) {
        resources.push(resource);
        return resource;
    }

    QueuePairFixture side(Context context) {
        QueuePairFixture side = new QueuePairFixture(add(context.allocatePd()), add(context.createCq(16)));
        add(side.memory);
        return side;
    }

    QueuePairFixture sideOf(CmId id) {
        QueuePairFixture side = side(id.context());
        side.qp = add(id.createQueuePair(
                side.pd, QueuePairSpec.reliable().completionQueue(side.cq).build()));
        return side;
    }

    Arena arena() {
        arenas.add(Arena.ofShared());
        return arenas.getLast();
    }

    Fabric peerFabric() {
        return peerFabric;
    }

    void peer(Peer peer) {
        peers.add(BackgroundTask.run(() -> {
            try {
                peer.run(peerFabric);
            } catch (ConnectionException | ClosedResourceException leftAlone) {
                // These are the only exceptions that the other side's failure may cause in the peer.
            }
        }));
    }

    long count(Class<?> type) {
        return resources.stream().filter(type::isInstance).count();
    }

    /** Closes the newest first, and returns the failures. */
    List<Exception> closeResources() {
        List<Exception> failures = new ArrayList<>();
        for (AutoCloseable resource : resources) {
            try {
                resource.close();
            } catch (Exception e) {
                failures.add(e);
            }
        }
        return failures;
    }

    /** Throws if a failed registration still holds an arena open. */
    @Override
    public void close() throws Exception {
        peerFabric.close();
        for (BackgroundTask<Boolean> peer : peers) {
            peer.join();
        }
        arenas.forEach(Arena::close);
    }
}
