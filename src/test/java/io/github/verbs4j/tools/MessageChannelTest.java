package io.github.verbs4j.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.verbs.CompletionStatus;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Through the connection manager RNR retries are off, so a message that found no receive would fail. */
@Needs(Capability.RC)
class MessageChannelTest extends ContractTest {
    private static final int WINDOW = 3;

    private MessageChannel client;
    private MessageChannel server;

    @BeforeEach
    void connect() throws InterruptedException {
        MessageChannel.Ends ends = Loopback.open(fabric, DeviceChoice.AUTOMATIC)
                .connect(new MessageChannel.Capacity(8, WINDOW), TEST_TIMEOUT);
        client = ends.client();
        server = ends.server();
    }

    @Test
    void aFullWindowAndALastMessageFindReceivesInBothDirections() throws InterruptedException {
        for (MessageChannel sender : List.of(client, server)) {
            for (int i = 0; i < WINDOW; i++) {
                send(sender, i);
            }
            assertHasNoCredit(sender);
            sender.sendLast(new byte[] {WINDOW}, TEST_TIMEOUT);
            for (int i = 0; i <= WINDOW; i++) {
                assertThat(receive(sender == client ? server : client)).containsExactly(i);
            }
        }
    }

    @Test
    void theServerSendsOnlyAnswers() throws InterruptedException {
        assertHasNoCredit(server);
        server.sendLast(new byte[] {9}, TEST_TIMEOUT);

        send(client, 1);
        assertThat(client.isAnswered()).isFalse();
        receive(server);
        send(server, 2);
        assertHasNoCredit(server);

        assertThat(receive(client)).containsExactly(2);
        assertThat(client.isAnswered()).isTrue();
    }

    @Test
    void closingOneEndEndsTheOthersWaits() throws InterruptedException {
        send(client, 1);
        receive(server);
        client.close();

        assertThat(server.awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(server.poll(TEST_TIMEOUT).orElseThrow().status()).isEqualTo(CompletionStatus.FLUSHED);
        assertThat(server.send(new byte[1], TEST_TIMEOUT)).contains(CompletionStatus.FLUSHED);
    }

    private static void send(MessageChannel channel, int value) throws InterruptedException {
        assertThat(channel.send(new byte[] {(byte) value}, TEST_TIMEOUT)).contains(CompletionStatus.SUCCESS);
    }

    private static byte[] receive(MessageChannel channel) throws InterruptedException {
        MessageLink.Arrival arrival = channel.poll(TEST_TIMEOUT).orElseThrow();
        assertThat(arrival.status()).isEqualTo(CompletionStatus.SUCCESS);
        byte[] message = new byte[arrival.message().remaining()];
        arrival.message().get(message);
        return message;
    }

    private static void assertHasNoCredit(MessageChannel channel) {
        assertThatThrownBy(() -> channel.send(new byte[1], TEST_TIMEOUT))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("no receive");
    }
}
