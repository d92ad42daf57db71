package io.github.verbs4j.bench;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Shows whether making and closing resources gets slower as more of them exist, and then does the same for a select. */
public final class Resources {
    private static final int FEW = 10_000;
    private static final int MANY = 100_000;
    private static final int KINDS = 7;

    private Resources() {}

    /** Takes the number of rounds and the folder for the results. */
    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        Figures figures = new Figures();
        millis(MANY, true);
        millis(MANY, false);
        for (int round = 0; round < rounds; round++) {
            for (boolean oneByOne : List.of(true, false)) {
                String name = oneByOne ? "closed_one_by_one" : "closed_with_fabric";
                // A small run before and after the large one cancels any drift in the machine's speed.
                double before = mean(FEW, MANY / FEW / 2, oneByOne);
                double many = mean(MANY, 1, oneByOne);
                double few = (before + mean(FEW, MANY / FEW / 2, oneByOne)) / 2;
                figures.add(name + "_10k_ms", few);
                figures.add(name + "_100k_ms", many);
                figures.add(name + "_100k_vs_10k", many / few);
            }
        }
        Select.measure(figures, rounds);
        for (int round = 0; round < rounds; round++) {
            Releasing.measure(figures);
        }
        figures.publish(Path.of(arguments[1], "resources.json"), rounds);
    }

    private static double mean(int count, int runs, boolean oneByOne) throws Exception {
        System.gc();
        double total = 0;
        for (int run = 0; run < runs; run++) {
            total += millis(count, oneByOne);
        }
        return total / runs;
    }

    /** Makes equal numbers of each kind before it closes any. As many as possible share one domain. */
    private static double millis(int count, boolean oneByOne) throws Exception {
        long start = System.nanoTime();
        try (Fabric fabric = Fabric.software()) {
            Context context = fabric.open();
            ProtectionDomain pd = context.allocatePd();
            CompletionQueue cq = context.createCq(1);
            QueuePairSpec reliable =
                    QueuePairSpec.reliable().completionQueue(cq).build();
            QueuePairSpec datagram =
                    QueuePairSpec.datagram().completionQueue(cq).build();
            AddressVector address = AddressVector.builder().port(2).lid(4).build();
            List<AutoCloseable> made = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                made.add(
                        switch (i % KINDS) {
                            case 0 -> context.allocatePd();
                            case 1 -> context.createCq(1);
                            case 2 -> pd.createQueuePair(i % 2 == 0 ? reliable : datagram);
                            case 3 -> pd.createSrq(1);
                            case 4 -> pd.createAh(address);
                            case 5 -> pd.allocate(64);
                            default -> CmId.create(fabric, PortSpace.TCP);
                        });
            }
            if (!oneByOne) {
                fabric.close();
            }
            // After the fabric's close, this only keeps the handles from the collector.
            for (AutoCloseable resource : made) {
                resource.close();
            }
        }
        return (System.nanoTime() - start) / 1e6;
    }
}
