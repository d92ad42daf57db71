package io.github.verbs4j.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.function.IntSupplier;

/** Reads {@code capabilities.txt}, which lists the capabilities of each test backend in CI. */
public final class KnownBackends {
    private KnownBackends() {}

    public static List<String> getNames() {
        return readRows().getFirst().stream().skip(1).toList();
    }

    /** Returns the capabilities of {@code backendName} with the newest rdma-core. */
    public static List<Capability> getCapabilities(String backendName) {
        return getCapabilities(backendName, () -> Integer.MAX_VALUE);
    }

    static List<Capability> getCapabilities(String backendName, IntSupplier rdmaCoreVersion) {
        assertThat(getNames()).contains(backendName);
        int columnIndex = 1 + getNames().indexOf(backendName);
        return readRows().stream()
                .filter(row -> row.get(columnIndex).matches("\\d+")
                        ? rdmaCoreVersion.getAsInt() >= Integer.parseInt(row.get(columnIndex))
                        : row.get(columnIndex).equals("yes"))
                .map(row -> Capability.valueOf(row.getFirst()))
                .toList();
    }

    /** Returns whether {@code backendName} has every capability that {@code testMethod} requires with {@link Needs}. */
    public static boolean canRun(String backendName, Method testMethod) {
        return getCapabilities(backendName)
                .containsAll(Needs.CapabilityCheck.getRequiredCapabilities(testMethod.getDeclaringClass(), testMethod));
    }

    private static List<List<String>> readRows() {
        try (InputStream input = KnownBackends.class.getResourceAsStream("/capabilities.txt")) {
            return new String(input.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .map(line -> List.of(line.split(" +")))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
