package io.github.verbs4j.bench;

import io.github.verbs4j.cm.EventSelector;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import java.time.Duration;

/** Shows whether a select gets slower as it has more idle sources. Each source takes a file descriptor. */
final class Select {
    private static final int FEW = 100;
    private static final int MANY = 10_000;
    private static final int SELECTS = 20_000;

    private Select() {}

    static void measure(Figures figures, int rounds) throws InterruptedException {
        micros(FEW);
        for (int round = 0; round < rounds; round++) {
            double before = micros(FEW);
            double many = micros(MANY);
            double few = (before + micros(FEW)) / 2;
            figures.add("select_100_us", few);
            figures.add("select_10k_us", many);
            figures.add("select_10k_vs_100", many / few);
        }
    }

    /** The time to arm a queue, complete a write on it, select its channel and poll. */
    private static double micros(int idle) throws InterruptedException {
        try (Fabric fabric = Fabric.software();
                EventSelector selector = new EventSelector()) {
            Context context = fabric.open();
            for (int i = 0; i < idle; i++) {
                selector.add(context.createCompletionChannel());
            }
            CompletionChannel busy = context.createCompletionChannel();
            CompletionQueue cq = context.createCq(
                    CompletionQueueSpec.builder(4).channel(busy).build());
            ProtectionDomain pd = context.allocatePd();
            QueuePair qp = pd.createQueuePair(
                    QueuePairSpec.reliable().completionQueue(cq).build());
            qp.connect(qp.endpoint());
            SendRequest write =
                    new SendRequest().write(pd.allocate(8, Access.REMOTE_WRITE).remote(), 0);
            // A source is looked at once when it is added.
            selector.add(busy).select(Duration.ZERO);

            long start = System.nanoTime();
            for (int i = 0; i < SELECTS; i++) {
                cq.arm();
                qp.post(write);
                var _ = selector.select().orElseThrow();
                cq.take().orThrow();
            }
            return (System.nanoTime() - start) / 1e3 / SELECTS;
        }
    }
}
