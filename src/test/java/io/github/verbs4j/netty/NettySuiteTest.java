package io.github.verbs4j.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.FabricTest;
import io.netty.testsuite.transport.socket.AbstractSocketTest;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** All of Netty's socket test suite that applies, on the software fabric. */
class NettySuiteTest extends FabricTest {
    static Stream<Class<?>> suites() {
        return Stream.of(NettySuite.class.getDeclaredClasses()).sorted(Comparator.comparing(Class::getName));
    }

    @Tag("long")
    @ParameterizedTest
    @MethodSource("suites")
    void passes(Class<?> suite) throws Exception {
        try (Loops loops = new Loops(fabric)) {
            NettySuiteRunner.run(loops, suite, ".*");
        }
    }

    /** So a new version of Netty cannot add a class unnoticed. */
    @Test
    void everyClassRunsOrHasAReasonInTheManual() throws Exception {
        List<String> run =
                suites().map(suite -> suite.getSuperclass().getSimpleName()).toList();
        try (JarFile jar = new JarFile(new File(AbstractSocketTest.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI()))) {
            assertThat(jar.stream()
                            .map(entry -> entry.getName().replaceAll(".*/transport/socket/|\\.class$", ""))
                            .filter(name -> name.matches("\\w+Test"))
                            .filter(name -> !name.matches(".*Datagram.*|Abstract(Client|Server|)SocketTest")))
                    .hasSizeGreaterThan(run.size())
                    .allMatch(name -> run.contains(name) != NettySuiteRunner.LEFT_OUT.containsKey(name));
        }
        String manual = Files.readString(Path.of("docs/netty.md"));
        NettySuiteRunner.LEFT_OUT.forEach((name, reason) -> assertThat(manual).contains(name + "` | " + reason + " |"));
    }
}
