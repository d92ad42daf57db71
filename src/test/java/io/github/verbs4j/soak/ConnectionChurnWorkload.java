package io.github.verbs4j.soak;

import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import java.util.List;

/** Connects, transfers, and ends the connection from each side in turn. */
final class ConnectionChurnWorkload implements Workload {
    private final Fabric fabric;
    private long serial;

    ConnectionChurnWorkload(Fabric fabric) {
        this.fabric = fabric;
    }

    @Override
    public int step() throws Exception {
        if (Capability.CONNECTION_MANAGER.isPresent()) {
            churnThroughConnectionManager();
        } else {
            churnByHand();
        }
        return 1;
    }

    /** By hand there is no disconnect to wait for, so the context's close ends both sides. */
    private void churnByHand() throws InterruptedException {
        try (Context context = fabric.open()) {
            TransferWorkload.connect(context, ++serial).step();
        }
    }

    private void churnThroughConnectionManager() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        new TransferWorkload(link.client(), link.server(), ++serial).step();
        Connection first = serial % 2 == 0 ? link.outgoing() : link.incoming();
        Connection second = serial % 2 == 0 ? link.incoming() : link.outgoing();
        first.close();
        second.awaitDisconnect();
        second.close();
        for (QueuePairFixture side : List.of(link.client(), link.server())) {
            side.pd.close();
            side.cq.close();
        }
    }
}
