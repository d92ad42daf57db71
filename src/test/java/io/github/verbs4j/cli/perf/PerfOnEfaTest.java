package io.github.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(Capability.EFA_MODEL)
class PerfOnEfaTest extends ContractTest {
    @ParameterizedTest
    @ValueSource(strings = {"perf write", "perf send -c UC", "perf atomic", "perf read --listen 127.0.0.1:0"})
    void aConnectedTransportIsRefusedWithTheFlagThatWorks(String command) {
        try (Invocation perf = Invocation.start((Object[]) command.split(" "))) {
            assertThat(perf.awaitFailure(Main.FAILED)).contains("give -c SRD");
        }
    }
}
