package io.github.verbs4j.soak;

import io.github.verbs4j.races.Race;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs workloads side by side, and pauses them at intervals to read the gauges. It fails on an error, a stall or growth. */
public final class Soak {
    private static final int LEAST_SAMPLES = 20;
    private static final int WAITS_FOR_A_STEP_ALONE = 5;
    private static final Duration LONGEST_INTERVAL = Duration.ofSeconds(30);

    /** Steps hold the read lock and a sample takes the write lock, so the next sample finds a step that never ends. */
    private final ReentrantReadWriteLock pause = new ReentrantReadWriteLock(true);

    private final Map<Gauge, List<Long>> readings = new EnumMap<>(Gauge.class);
    private final CountDownLatch failed = new CountDownLatch(1);
    private final List<Worker> workers = new ArrayList<>();
    private final Duration stallTimeout;

    private final int warmUpSteps;
    private volatile boolean aloneInStep;

    Soak(Map<String, Workload> workloads, Duration stallTimeout, int warmUpSteps) {
        this.warmUpSteps = warmUpSteps;
        this.stallTimeout = stallTimeout;
        workloads.forEach((name, workload) -> workers.add(new Worker(name, workload)));
    }

    /** Takes the seconds to run for. {@link TestFabric} chooses the fabric. */
    public static void main(String[] arguments) throws Exception {
        Fabric fabric = TestFabric.open();
        Context context = Pairs.context(fabric);
        System.out.println(context);
        Map<String, Workload> workloads = new LinkedHashMap<>();
        workloads.put("transfers", TransferWorkload.connect(context, 1));
        if (has(Capability.UD, "datagrams")) {
            workloads.put("datagrams", new DatagramWorkload(context));
        }
        if (has(Capability.SRQ, "shared")) {
            workloads.put("shared", new SharedReceiveWorkload(context));
        }
        workloads.put("connections", new ConnectionChurnWorkload(fabric));
        workloads.put("closes", new CloseRaceWorkload(fabric));
        workloads.put("drops", new LeakWorkload(fabric));
        workloads.put("overflows", ShortageWorkload.ofStack(PairFixture.getLoopbackContext(fabric)));
        Duration length = Duration.ofSeconds(Long.parseLong(arguments[0]));
        // Under emulation the collections of one step take minutes. A short soak would reach a step only if it were
        // slow.
        if (!TestFabric.isVm() && length.compareTo(ShortageWorkload.BETWEEN_FULL_HEAPS) > 0) {
            workloads.put("full heaps", ShortageWorkload.ofHeap(PairFixture.getLoopbackContext(fabric)));
        }
        // Under emulation a first step spends minutes on loading and linking.
        Duration stallTimeout = Duration.ofSeconds(TestFabric.isVm() ? 300 : 60);
        // Enough steps to run each kind of race once.
        new Soak(workloads, stallTimeout, Race.values().length).runAndExit(length);
    }

    private static boolean has(Capability capability, String workload) {
        if (!capability.isPresent()) {
            System.out.println("skipped " + workload + ": needs " + capability);
        }
        return capability.isPresent();
    }

    void runAndExit(Duration length) throws IOException, InterruptedException {
        List<String> problems = run(length);
        problems.forEach(problem -> System.out.println("FAILED: " + problem));
        if (problems.isEmpty()) {
            System.out.println("No wrong byte, stall or growth.");
        }
        System.exit(problems.isEmpty() ? 0 : 1);
    }

    private List<String> run(Duration length) throws IOException, InterruptedException {
        long samples = Math.max(LEAST_SAMPLES, length.dividedBy(LONGEST_INTERVAL));
        printRow(
                "seconds",
                workers.stream().map(worker -> worker.thread.getName()),
                Stream.of(Gauge.values()).map(gauge -> gauge.label));
        workers.forEach(worker -> worker.thread.start());
        int waitsForStepAlone = 0;
        long start = System.nanoTime();
        for (long sample = 1; sample <= samples; ) {
            // The interval starts after the pause, so that slow samples do not shorten the work.
            boolean hasFailed = failed.await(length.toNanos() / samples, TimeUnit.NANOSECONDS);
            boolean paused = !hasFailed && pause.writeLock().tryLock(stallTimeout.toNanos(), TimeUnit.NANOSECONDS);
            if (failed.getCount() == 0) {
                return workers.stream()
                        .flatMap(worker -> Stream.ofNullable(worker.failure))
                        .toList();
            }
            if (!paused && aloneInStep && ++waitsForStepAlone < WAITS_FOR_A_STEP_ALONE) {
                // The heap may be full, and its collections are slow on a busy machine.
                continue;
            }
            waitsForStepAlone = 0;
            if (!paused) {
                List<String> stalled = stalledWorkers();
                if (!stalled.isEmpty()) {
                    printThreads();
                    return List.of("stall of " + stallTimeout.toSeconds() + " s in " + stalled);
                }
                // The step that held up the pause has just ended, or is not quite old enough. Look again.
                continue;
            }
            // Warm-up is counted in steps, so that a busy machine does not take it for growth.
            if (workers.stream().allMatch(worker -> worker.steps >= worker.warmUp)) {
                sample(start);
                sample++;
            }
            if (sample <= samples) {
                pause.writeLock().unlock();
            }
        }
        return readings.entrySet().stream()
                .flatMap(each -> each.getKey().growth(each.getValue()).stream())
                .toList();
    }

    private void sample(long start) throws IOException, InterruptedException {
        // The second collection takes what the Cleaner let go of after the first.
        GarbageCollection.collectAndWait();
        System.gc();
        for (Gauge gauge : Gauge.values()) {
            readings.computeIfAbsent(gauge, _ -> new ArrayList<>()).add(gauge.read());
        }
        printRow(
                String.format(Locale.ROOT, "%.1f", (System.nanoTime() - start) / 1e9),
                workers.stream().map(worker -> worker.operations),
                readings.values().stream().map(List::getLast));
    }

    private List<String> stalledWorkers() {
        // The others have gone on to new steps since the pause was given up.
        return workers.stream()
                .filter(worker -> worker.inStep && System.nanoTime() - worker.stepBegan >= stallTimeout.toNanos())
                .map(worker -> worker.thread.getName())
                .toList();
    }

    private static void printThreads() {
        Thread.getAllStackTraces().forEach((thread, frames) -> {
            System.out.println(thread.getName());
            Stream.of(frames).forEach(frame -> System.out.println("\tat " + frame));
        });
    }

    private static void printRow(String time, Stream<?> operations, Stream<?> gauges) {
        System.out.println("%7s".formatted(time)
                + Stream.concat(operations, gauges).map("%13s"::formatted).collect(Collectors.joining()));
    }

    private final class Worker {
        final Thread thread;
        volatile boolean inStep;
        volatile long stepBegan;
        volatile @Nullable String failure;

        /** Guarded by the pause. */
        long operations;

        /** Guarded by the pause. */
        long steps;

        final Optional<Duration> rest;
        final int warmUp;

        Worker(String name, Workload workload) {
            rest = workload.restBetweenStepsAlone();
            warmUp = workload.warmUpSteps(warmUpSteps);
            thread = Thread.ofPlatform().daemon().name(name).unstarted(() -> repeat(workload));
        }

        private void repeat(Workload workload) {
            Lock turn = rest.isPresent() ? pause.writeLock() : pause.readLock();
            while (failure == null) {
                long end = System.nanoTime() + rest.orElse(Duration.ZERO).toNanos();
                while (end - System.nanoTime() > 0) {
                    LockSupport.parkNanos(end - System.nanoTime());
                }
                turn.lock();
                try {
                    stepBegan = System.nanoTime();
                    inStep = true;
                    aloneInStep = rest.isPresent();
                    operations += workload.step();
                    steps++;
                } catch (Throwable e) {
                    e.printStackTrace(System.out);
                    failure = thread.getName() + ": " + e;
                    failed.countDown();
                } finally {
                    inStep = false;
                    aloneInStep = false;
                    turn.unlock();
                }
            }
        }
    }
}
