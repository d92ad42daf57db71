package io.github.verbs4j.interop;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The examples that show a way to build an application, each against itself. */
class ApplicationExamplesTest extends ContractTest {
    private static String host() {
        return TestFabric.getIpv4Address().getHostAddress();
    }

    @Test
    @Needs(CONNECTION_MANAGER)
    void theEchoNeverOutrunsItsCredits() throws Exception {
        Example server = new Example("Echo", fabric, "server", host(), "0");
        Example client = new Example("Echo", fabric, "client", host(), "" + server.awaitPort());
        assertThat(client.awaitOutput()).isEqualTo("checked 200 echoes\n");
        assertThat(server.awaitOutput()).endsWith("\nechoed 200 messages\n");
    }

    @Test
    @Needs(CONNECTION_MANAGER)
    void theStoreFindsKeysWhoseHashesCollide() throws Exception {
        assertThat(List.of("BB".hashCode(), "C#".hashCode())).containsOnly("Aa".hashCode());
        Example server = new Example("KeyValueStore", fabric, "server", host(), "0", "Aa=old", "BB=b=c", "Aa=né");
        Example client = new Example(
                "KeyValueStore", fabric, "client", host(), "" + server.awaitPort(), "BB", "Aa", "C#", "ticks");
        assertThat(client.awaitOutput()).matches("BB=b=c\nAa=né\nC# is absent\nticks=\\d+\n");
        server.awaitOutput();
    }

    @Test
    @Needs(CONNECTION_MANAGER)
    void theStoreRefusesAnEntryThatDoesNotFit() {
        assertThatThrownBy(
                        new Example("KeyValueStore", fabric, "server", host(), "0", "k=" + "v".repeat(122))
                                ::awaitOutput)
                .hasMessageEndingWith("is not KEY=VALUE in under 124 bytes");
    }

    @Test
    @Needs({CONNECTION_MANAGER, Capability.SRQ})
    void theSrqServerServesItsClientsAtOnce() throws Exception {
        int clients = 24;
        Example server = new Example("SrqServer", fabric, "server", host(), "0", "" + clients);
        Example client = new Example("SrqServer", fabric, "client", host(), "" + server.awaitPort(), "" + clients);
        assertThat(client.awaitOutput().lines()).hasSize(clients).containsOnly("total 55");
        assertThat(server.awaitOutput().lines().skip(1)).hasSize(clients).containsOnly("served a total of 55");
    }

    @ParameterizedTest
    @ValueSource(strings = {"Echo", "KeyValueStore", "SrqServer"})
    void anExampleHasNoDefaultAddress(String name) {
        assertThatThrownBy(new Example(name, fabric, "server")::awaitOutput).hasMessageStartingWith("usage: " + name);
    }
}
