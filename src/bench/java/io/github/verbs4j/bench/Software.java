package io.github.verbs4j.bench;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.openjdk.jmh.runner.RunnerException;

/** Measures the software fabric's speed and start-up. None of it says anything about a card. */
public final class Software {
    private static final int STARTS = 5;

    private Software() {}

    /** Takes the number of rounds, the class path of the library and its dependencies, that of this class, and the folder for the results. */
    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        Figures figures = new Figures();
        for (int round = 0; round < rounds; round++) {
            double write = nanos("largeWrite");
            figures.add("write_1m_us", write / 1e3);
            figures.add("write_1m_rate_vs_copy", nanos("largeCopy") / write);
            double roundTrip = nanos("roundTrip");
            figures.add("round_trip_us", roundTrip / 1e3);
            figures.add("round_trip_vs_tcp", roundTrip / nanos("tcpRoundTrip"));
            for (int start = 0; start < STARTS; start++) {
                double first = millis(arguments[2] + File.pathSeparator + arguments[1], FirstCompletion.class);
                figures.add("first_completion_ms", first);
                figures.add("first_completion_vs_empty", first / millis(arguments[2], Empty.class));
            }
        }
        figures.publish(Path.of(arguments[3], "software.json"), rounds);
    }

    private static double nanos(String benchmark) throws RunnerException {
        return new Jmh(SoftwareBenchmark.class, benchmark).nanos();
    }

    /** Times a new JVM from launch to exit. */
    private static double millis(String classPath, Class<?> program) throws IOException, InterruptedException {
        ProcessBuilder java = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-cp",
                        classPath,
                        program.getName())
                .inheritIO();
        // The flag turns off the JDK's archived module graph, a cost that the empty program is spared.
        if (program != Empty.class) {
            java.command().add(1, "--enable-native-access=ALL-UNNAMED");
        }
        long start = System.nanoTime();
        if (java.start().waitFor() != 0) {
            throw new IOException(program.getName() + " failed");
        }
        return (System.nanoTime() - start) / 1e6;
    }

    static final class Empty {
        private Empty() {}

        public static void main(String[] arguments) {}
    }

    static final class FirstCompletion {
        private FirstCompletion() {}

        public static void main(String[] arguments) throws InterruptedException {
            Context context = Fabric.software().open();
            ProtectionDomain pd = context.allocatePd();
            CompletionQueue cq = context.createCq(16);
            QueuePairSpec spec = QueuePairSpec.reliable().completionQueue(cq).build();
            QueuePair here = pd.createQueuePair(spec);
            QueuePair there = pd.createQueuePair(spec);
            here.connect(there.endpoint());
            there.connect(here.endpoint());
            MemoryRegion region = pd.allocate(128, Access.REMOTE_WRITE);
            here.post(new SendRequest().write(region.remote(), 64).from(region, 0, 64));
            cq.take().orThrow();
        }
    }
}
