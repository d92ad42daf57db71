package io.github.verbs4j.bench;

import java.nio.file.Path;
import org.openjdk.jmh.runner.RunnerException;

/** Measures sockets on the software fabric, beside loopback TCP and a copy. None of it says anything about a card. */
public final class Streams {
    private static final int SMALL = 64;

    private Streams() {}

    /** Takes the number of rounds, and the folder for the results. */
    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        Figures figures = new Figures();
        for (int round = 0; round < rounds; round++) {
            addRoundTrip(figures, "round_trip", "roundTrip", "echo");
            addRoundTrip(figures, "one_thread_round_trip", "roundTripAlone", "none");
            // The first size fits a processor's cache, which favours the copy.
            addBulk(figures, "bulk_1m", 1 << 20);
            addBulk(figures, "bulk_64m", 64 << 20);
        }
        figures.publish(Path.of(arguments[1], "streams.json"), rounds);
    }

    private static void addRoundTrip(Figures figures, String name, String benchmark, String peer)
            throws RunnerException {
        double rdma = nanos(benchmark, "rdma", SMALL, peer);
        figures.add(name + "_us", rdma / 1e3);
        figures.add(name + "_vs_tcp", rdma / nanos(benchmark, "tcp", SMALL, peer));
    }

    private static void addBulk(Figures figures, String name, int bytes) throws RunnerException {
        double rdma = nanos("oneWay", "rdma", bytes, "discard");
        figures.add(name + "_gb_per_s", bytes / rdma);
        figures.add(name + "_rate_vs_copy", nanos("copy", "tcp", bytes, "none") / rdma);
        figures.add(name + "_rate_vs_tcp", nanos("oneWay", "tcp", bytes, "discard") / rdma);
    }

    private static double nanos(String benchmark, String transport, int bytes, String peer) throws RunnerException {
        return new Jmh(StreamBenchmark.class, benchmark)
                .param("transport", transport)
                .param("bytes", bytes)
                .param("peer", peer)
                // Two threads that poll leave the compiler little time on a small machine.
                .warmUpSeconds(transport.equals("rdma") ? 4 : 1)
                .nanos();
    }
}
