package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class NativeAccessTest {
    /** Runs in a JVM that denies native access. */
    public static final class Attempts {
        private Attempts() {}

        public static void main(String[] arguments) {
            for (int attempt = 0; attempt < 2; attempt++) {
                for (Supplier<Fabric> open : List.<Supplier<Fabric>>of(Fabric::software, Fabric::system)) {
                    try (Fabric fabric = open.get()) {
                        System.out.println("opened " + fabric);
                    } catch (FabricUnavailableException e) {
                        System.out.println(e.availability().status() + ": " + e.getMessage());
                    }
                }
                Availability availability = Fabric.systemAvailability();
                System.out.println(availability.status() + ": " + availability);
            }
        }
    }

    @Test
    void everyAttemptNamesTheFlag() {
        // Before JDK 24, naming one module denies all the others.
        String deny =
                Runtime.version().feature() < 24 ? "--enable-native-access=java.sql" : "--illegal-native-access=deny";
        String output = ChildProcess.run(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                deny,
                "-cp",
                System.getProperty("java.class.path"),
                Attempts.class.getName());

        assertThat(output.lines())
                .hasSize(6)
                .containsOnly(
                        "NO_NATIVE_ACCESS: the JVM denies verbs4j native access; start it with --enable-native-access=ALL-UNNAMED");
    }
}
