package io.github.verbs4j.soak;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;

/** Uses resources of every kind, drops them unclosed, and now and then forces a collection. */
final class LeakWorkload implements Workload {
    private static final int STEPS_PER_COLLECTION = 16;

    private final Fabric fabric;
    private long serial;

    LeakWorkload(Fabric fabric) {
        this.fabric = fabric;
    }

    @Override
    public int step() throws Exception {
        PairFixture link = PairFixture.open(fabric);
        new TransferWorkload(link.client(), link.server(), ++serial).step();
        Context context = fabric.open();
        context.createCompletionChannel();
        if (Capability.SRQ.isPresent()) {
            context.allocatePd().createSrq(4);
        }
        if (Capability.UD.isPresent()) {
            new DatagramWorkload(context).step();
            QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram());
            side.pd.createAh(side.qp.addressOf(side.qp.endpoint()));
        }

        if (serial % STEPS_PER_COLLECTION == 0) {
            GarbageCollection.startCollection();
        }
        // Pause, so that this thread does not drop resources faster than the Cleaner can release them.
        Thread.sleep(5);
        return 1;
    }
}
