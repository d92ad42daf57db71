package io.github.verbs4j.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs one JMH benchmark in a JVM of its own. */
final class Jmh {

    private final ChainedOptionsBuilder options;
    private final List<String> flags = new ArrayList<>(List.of("--enable-native-access=ALL-UNNAMED"));

    Jmh(Class<?> type, String method) {
        options = new OptionsBuilder()
                .include(Pattern.quote(type.getName() + "." + method) + "$")
                .forks(1)
                .warmupIterations(4)
                .warmupTime(TimeValue.milliseconds(300))
                .measurementIterations(5)
                .measurementTime(TimeValue.milliseconds(150))
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT);
        // JMH itself uses sun.misc.Unsafe, of which JDK 24 and later warn.
        if (Runtime.version().feature() >= 24) {
            flags.add("--sun-misc-unsafe-memory-access=allow");
        }
    }

    Jmh param(String name, Object value) {
        options.param(name, value.toString());
        return this;
    }

    Jmh warmUpSeconds(int seconds) {
        options.warmupIterations(seconds).warmupTime(TimeValue.seconds(1));
        return this;
    }

    /** The median of the iterations, per call of the benchmark's method. */
    double nanos() throws RunnerException {
        RunResult result =
                new Runner(options.jvmArgs(flags.toArray(String[]::new)).build()).runSingle();
        return result.getPrimaryResult().getStatistics().getPercentile(50);
    }
}
