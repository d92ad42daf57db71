package io.github.verbs4j.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.ContractTest;
import java.net.InetAddress;
import java.net.Socket;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExamplesTest extends ContractTest {
    private static final int ITERATIONS = 50;

    @ParameterizedTest
    @CsvSource({"RcPingPong, 4096", "UdPingPong, 1024"})
    void anExampleIsItsOwnPeer(String name, int messageBytes) throws Exception {
        Example.assumeQueuePairType(name);
        Example server = new Example(name, fabric, "server", 0, ITERATIONS);
        Example client = new Example(name, fabric, "client", server.awaitPort(), ITERATIONS);

        assertThat(client.awaitOutput()).contains(Example.summary(ITERATIONS, messageBytes));
        assertThat(server.awaitOutput()).contains(Example.summary(ITERATIONS, messageBytes));
    }

    @ParameterizedTest
    @ValueSource(strings = {"RcPingPong", "UdPingPong"})
    void aServerRefusesAMalformedRecord(String name) throws Exception {
        Example.assumeQueuePairType(name);
        Example server = new Example(name, fabric, "server", 0, ITERATIONS);
        try (Socket client = new Socket(InetAddress.ofLiteral(Example.HOST), server.awaitPort())) {
            client.getOutputStream().write(new byte[52]);

            assertThatThrownBy(server::awaitOutput).hasMessageContaining("is not LID:QPN:PSN:GID");
        }
    }
}
