package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.DISPOSABLE_VM;
import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("kernel")
class UnprivilegedMemoryTest {
    private static final int LIMIT = 1 << 20;
    private static final int CHUNK = 128 << 10;

    @Test
    @Needs(DISPOSABLE_VM)
    void anOrdinaryUserWhoPassesTheLockedMemoryLimitIsToldAndLosesNothing() {

        Tools.requireProgram("setpriv");
        Tools.requireProgram("prlimit");
        // What udev does on a real machine.
        ChildProcess.run("chmod", "-R", "a+rwX", "/dev/infiniband");
        KernelResources resources = new KernelResources();
        List<String> asNobody = List.of(
                "prlimit",
                "--memlock=" + LIMIT,
                "setpriv",
                "--reuid=65534",
                "--regid=65534",
                "--clear-groups",
                // So that it can read a checkout and a JDK in a private home. It has no bearing on locked memory.
                "--inh-caps=-all,+dac_read_search",
                "--ambient-caps=+dac_read_search");
        try (ChildProcess child = ChildProcess.startMain(asNobody, RegisterUntilRefusedMain.class)) {
            assertThat(child.awaitSuccess()).isEqualTo("recovered\n");
        }
        resources.awaitRestored();
    }

    /** Registers memory until it is refused. */
    static final class RegisterUntilRefusedMain {
        private RegisterUntilRefusedMain() {}

        public static void main(String[] arguments) throws Exception {
            try (Fabric fabric = Fabric.system()) {
                PairFixture pair = PairFixture.open(fabric);
                QueuePairFixture side = pair.client();
                long pinned = pinnedKilobytes();
                for (int round = 0; round < 2; round++) {
                    List<MemoryRegion> regions = new ArrayList<>();
                    for (int i = 0; i < (LIMIT - 2 * QueuePairFixture.REGION_BYTES) / CHUNK; i++) {
                        regions.add(side.pd.allocate(CHUNK, Access.REMOTE_WRITE));
                    }
                    assertRefused(() -> side.pd.allocate(CHUNK, LOCAL_WRITE));
                    // Closing the arena would throw if the failed registration still held it.
                    try (Arena arena = Arena.ofShared()) {
                        assertRefused(() -> side.pd.register(arena.allocate(CHUNK), LOCAL_WRITE));
                    }
                    pair.server().prepareSend(0, "works");
                    side.postAndWait(new SendRequest()
                                    .read(pair.server().memory.remote(), 0)
                                    .into(regions.getLast(), 0, 5))
                            .orThrow();
                    assertThat(regions.getLast().segment().getString(0)).isEqualTo("works");
                    assertThat(pinnedKilobytes()).isEqualTo(pinned + regions.size() * (CHUNK / 1024L));
                    regions.forEach(MemoryRegion::close);
                    assertThat(pinnedKilobytes()).isEqualTo(pinned);
                }
            }
            assertThat(pinnedKilobytes()).isZero();
            System.out.println("recovered");
        }

        private static void assertRefused(Runnable registration) {
            VerbsException refusal = catchThrowableOfType(VerbsException.class, registration::run);
            assertThat(refusal)
                    .hasMessageContainingAll("ENOMEM", String.valueOf(CHUNK), String.valueOf(LIMIT), "ulimit -l");
        }

        private static long pinnedKilobytes() throws IOException {
            return Files.readAllLines(Path.of("/proc/self/status")).stream()
                    .filter(line -> line.startsWith("VmPin:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                    .findFirst()
                    .orElseThrow();
        }
    }
}
