package io.github.verbs4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Compares the probes with {@code capabilities.txt}, so that a bug cannot silently skip tests. */
@Tag("contract")
class CapabilityTest {
    @Test
    void probesDetectExactlyTheListedCapabilities() {
        List<Capability> detected =
                Stream.of(Capability.values()).filter(Capability::isPresent).toList();
        if (TestFabric.isHardware()) {
            // The hardware's capabilities are unknown, but a run without RC or UD would test nothing.
            assertThat(detected).containsAnyOf(Capability.RC, Capability.UD);
        } else {
            assertThat(detected)
                    .as("the capabilities of %s, compared with capabilities.txt", TestFabric.getBackendName())
                    .containsExactlyInAnyOrderElementsOf(KnownBackends.getCapabilities(
                            TestFabric.getBackendName(), CapabilityTest::getRdmaCoreVersion));
        }
    }

    /** Returns the third version number in the file name of the libibverbs that the probes have loaded. */
    private static int getRdmaCoreVersion() {
        try {
            Matcher libraryName = Pattern.compile("libibverbs\\.so\\.1\\.\\d+\\.(\\d+)")
                    .matcher(Files.readString(Path.of("/proc/self/maps")));
            assertThat(libraryName.find()).as("libibverbs is loaded").isTrue();
            return Integer.parseInt(libraryName.group(1));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void everyCapabilityIsListedForSomeBackend() {
        assertThat(KnownBackends.getNames().stream()
                        .flatMap(backendName -> KnownBackends.getCapabilities(backendName).stream()))
                .contains(Capability.values());
    }
}
