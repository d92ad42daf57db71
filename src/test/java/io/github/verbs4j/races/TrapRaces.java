package io.github.verbs4j.races;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Fabric;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Runs close races against the trap device, where a mistake ends the process. Its arguments are the library, the count,
 * and the names of races if not all are wanted.
 */
public final class TrapRaces {
    /** In each batch, a race runs its weight times this many rounds. */
    private static final int TURN = 10;

    private final Fabric fabric;
    private final TrapRaceObserver observer;
    private final List<Race> races;
    private long closes;

    private TrapRaces(Fabric fabric, TrapRaceObserver observer, List<Race> races) {
        this.fabric = fabric;
        this.observer = observer;
        this.races = races;
    }

    public static void main(String[] arguments) throws Exception {
        Path library = Path.of(arguments[0]);
        long count = Long.parseLong(arguments[1]);
        List<Race> races = arguments.length > 2
                ? Stream.of(arguments).skip(2).map(Race::valueOf).toList()
                : Stream.of(Race.values())
                        // That is all that the trap device lacks.
                        .filter(race -> !race.needs.contains(Capability.CONNECTION_MANAGER))
                        .toList();
        // Not closed after a failure, since that close could hang as well.
        Fabric fabric = Fabric.system(library, library);
        TrapRaces run = new TrapRaces(fabric, new TrapRaceObserver(library), races);
        run.compileSteps();
        run.race(count);
        fabric.close();
    }

    /**
     * Runs the steps until C2 has compiled each. That needs the options in races/jvm.options, which stop them being
     * inlined.
     */
    private void compileSteps() throws Exception {
        try (RaceRunner runner = new RaceRunner(fabric, Thread.ofPlatform().daemon())) {
            long start = System.nanoTime();
            for (List<String> missing = RaceResources.STEPS; !missing.isEmpty(); missing = stepsNotOptimised()) {
                if (System.nanoTime() - start
                        > FabricTest.TEST_TIMEOUT.multipliedBy(3).toNanos()) {
                    throw new AssertionError("C2 has not compiled " + missing);
                }
                try (RaceResources resources = new RaceResources(runner).shared();
                        RaceResources other = new RaceResources(runner).reliable()) {
                    for (int i = 0; i < 5000; i++) {
                        other.send();
                        other.sendList();
                        other.receive();
                        other.poll();
                        resources.receiveShared();
                    }
                }
            }
        }
    }

    private void race(long count) throws Exception {
        long start = System.nanoTime();
        long reported = start;
        long optimised = 0;
        while (closes < count) {
            long before = closes;
            batch(Thread.ofPlatform().daemon());
            batch(Thread.ofVirtual());
            if (stepsNotOptimised().isEmpty()) {
                optimised += closes - before;
            }
            if (closes >= count || System.nanoTime() - reported > TimeUnit.SECONDS.toNanos(10)) {
                reported = System.nanoTime();
                System.out.printf(
                        Locale.ROOT,
                        "%d s: %,d close races; %,d met a biased guard, %,d began during a native call, %,d in batches that ended in C2 code%n",
                        TimeUnit.NANOSECONDS.toSeconds(reported - start),
                        closes,
                        observer.biased.get(),
                        observer.duringCall.get(),
                        optimised);
            }
        }
        System.out.println("No crash, hang or wrong outcome.");
    }

    private void batch(Thread.Builder kind) throws Exception {
        RaceRunner runner = new RaceRunner(fabric, kind, observer);
        for (Race race : races) {
            try {
                BackgroundTask.call(kind, () -> {
                            for (int i = 0; i < Math.max(1, TURN * race.weight); i++) {
                                race.run(runner);
                            }
                            return true;
                        })
                        .join();
            } catch (Exception e) {
                if (e instanceof TimeoutException) {
                    System.out.println(diagnose("threadPrint"));
                }
                throw new AssertionError(race + " failed after " + (closes + runner.closes()) + " races", e);
            }
        }
        closes += runner.closes();
        runner.close();
    }

    /** A line of the list has an id, a tier, a state in which zero is in use, and a method. */
    private static List<String> stepsNotOptimised() throws JMException {
        String code = diagnose("compilerCodelist");
        return RaceResources.STEPS.stream()
                .filter(step -> !code.contains(" 4 0 " + RaceResources.class.getName() + "." + step + "()V"))
                .toList();
    }

    private static String diagnose(String command) throws JMException {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        return (String) ManagementFactory.getPlatformMBeanServer().invoke(commands, command, null, null);
    }
}
