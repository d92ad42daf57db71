package io.github.verbs4j.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.verbs4j.probe.Gcc;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keeps {@code bin/bench mlx5} working. It asserts no time. */
@Needs(Capability.MLX5_MODEL)
class Mlx5BenchmarkTest extends ContractTest {
    @Test
    void everyCallerDoesItsWorkAndAContestGivesItsFigures(@TempDir Path folder) throws IOException {
        assumeTrue("ib".equals(System.getenv("VERBS4J_MODEL_LINK")), "the benchmark runs on InfiniBand");
        Path file = folder.resolve("figures.json");
        List<String> launcher = List.of("env", "VERBS4J_MODEL_MANUAL=1");
        try (ChildProcess child =
                ChildProcess.startMain(launcher, Run.class, compile(folder).toString(), file.toString())) {
            assertThat(child.awaitSuccess())
                    .contains("write1_direct verified", "ud8_rings verified", "srq8_jni verified")
                    .contains("send1_c_extended verified", "manyQps1_rings verified")
                    .contains("idiom1_direct verified", "idiom1_classic verified")
                    .contains("shared1_direct verified", "shared1_classic verified");
        }
        assertThat(new Mlx5Report(Figures.read(file)).tables())
                .contains("| Case | C | verbs4j, direct | C on the rings |")
                .containsPattern("\\| RC write \\| \\S+( \\| \\S+ \\(\\S+\\)){2} \\|")
                .containsPattern("\\| RC write, two threads in turn \\| \\S+( \\| \\S+ \\(\\S+\\)){2} \\|");
    }

    private static Path compile(Path folder) throws IOException {
        Path library = folder.resolve("libcontenders.so");
        Path headers = Path.of(System.getProperty("java.home"), "include");
        Stream<Object> flags = Stream.of(
                "-shared",
                "-fPIC",
                "-Wno-unused-parameter",
                "-I" + headers,
                "-I" + headers.resolve("linux"),
                "-o",
                library,
                "src/bench/c/jni_floor.c");
        try (Stream<Path> files = Files.list(Path.of("src/bench/c/mlx5"))) {
            Stream<Path> sources = files.filter(each -> each.toString().endsWith(".c"));
            Gcc.host()
                    .run(Stream.of(flags, sources, Stream.of("-libverbs", "-lmlx5"))
                            .flatMap(part -> part)
                            .toArray());
        }
        return library;
    }

    /** Takes the library, and the output file for the figures. */
    static final class Run {
        public static void main(String[] arguments) throws IOException {
            System.setProperty(Mlx5Library.PROPERTY, arguments[0]);
            System.setProperty(Contest.MILLIS_PROPERTY, "1");
            Figures figures = new Figures();
            for (String entryName : List.of("write1_direct", "shared1_direct")) {
                Contest.main(new String[] {arguments[1], entryName});
                figures.addAll(Figures.read(Path.of(arguments[1])));
            }
            figures.write(Path.of(arguments[1]), 1);
            for (Case each : Case.all()) {
                for (Caller caller : Caller.values()) {
                    if (isWorthItsTime(each, caller)) {
                        verify(new Entry(each, caller));
                    }
                }
            }
        }

        /** Lists of 32 are the code of lists of 8, and a thousand queue pairs are slow to make. */
        private static boolean isWorthItsTime(Case each, Caller caller) {
            if (each.work() == Case.Work.MANY_QPS) {
                return caller == Caller.RINGS || caller == Caller.CLASSIC;
            }
            if (each.work().isVerbs4jOnly()) {
                return caller.enters(each);
            }
            boolean isC = List.of(Caller.C, Caller.C_EXTENDED, Caller.RINGS).contains(caller);
            return each.length() != 32 && caller != Caller.DISNI && (isC || caller.enters(each));
        }

        private static void verify(Entry entry) throws IOException {
            try (Contender contender = entry.open().orElseThrow()) {
                new Stopwatch(contender).runLoop();
                contender.verify();
                System.out.println(entry.name() + " verified");
            }
        }
    }
}
