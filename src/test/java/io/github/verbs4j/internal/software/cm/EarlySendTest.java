package io.github.verbs4j.internal.software.cm;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SoftwareDeviceSpec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server's send between its accept and Established arrives, however late the client takes its own event. */
class EarlySendTest extends FabricTest {
    /** With no retries and a short timeout, a send that counted the client's silence would fail within a moment. */
    private static final ConnParam NO_RETRIES = ConnParam.builder().retry(0).build();

    private static QueuePairFixture connect(EventChannel channel, InetSocketAddress server) throws Exception {
        CmId id = CmEvents.resolveRoute(CmId.create(channel, PortSpace.TCP), server);
        QueuePairFixture client = CmEvents.addQueuePair(id);
        client.postReceive(0, 0, 8);
        id.connect(NO_RETRIES);
        assertThat(client.qp.state()).isEqualTo(QueuePairState.INIT);
        return client;
    }

    private static QueuePairFixture acceptAndGreet(EventChannel channel) throws Exception {
        CmId id =
                CmEvents.takeEvent(channel, CmEvent.ConnectRequested.class).id().ackTimeout(Duration.ofMillis(1));
        QueuePairFixture server = CmEvents.addQueuePair(id);
        id.accept(ConnParam.DEFAULTS);
        server.qp.post(server.prepareSend(0, "hello"));
        assertThat(server.qp.state()).isEqualTo(QueuePairState.READY_TO_SEND);
        assertThat(server.cq.poll(NO_EVENT_TIMEOUT)).isEmpty();
        return server;
    }

    private static void assertGreeted(EventChannel channel, QueuePairFixture client) throws Exception {
        CmEvents.takeEvent(channel, CmEvent.Established.class);
        client.takeCompletion().orThrow();
        assertThat(client.readText(0, 5)).isEqualTo("hello");
    }

    private static CmId listen(EventChannel channel) {
        return CmId.create(channel, PortSpace.TCP)
                .bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0))
                .listen(1);
    }

    private static Fabric software(boolean strict) {
        return Fabric.software(SoftwareDeviceSpec.builder().strict(strict).build());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itArrivesInOneProcess(boolean strict) throws Exception {
        try (Fabric servers = software(strict)) {
            EventChannel incoming = EventChannel.open(servers);
            EventChannel outgoing = EventChannel.open(fabric);
            QueuePairFixture client =
                    connect(outgoing, listen(incoming).localAddress().orElseThrow());

            QueuePairFixture server = acceptAndGreet(incoming);

            assertGreeted(outgoing, client);
            server.takeCompletion().orThrow();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itArrivesFromAnotherProcess(boolean strict) throws Exception {
        try (ChildProcess server = ChildProcess.startJava(
                "-XX:TieredStopAtLevel=1", EarlySendTest.class.getName(), String.valueOf(strict))) {
            int port = Integer.parseInt(
                    server.awaitOutput("listening on (\\d+)\\.").group(1));
            EventChannel outgoing = EventChannel.open(fabric);
            QueuePairFixture client =
                    connect(outgoing, new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), port));

            server.awaitOutput("greeted");

            assertGreeted(outgoing, client);
            server.awaitSuccess();
        }
    }

    @Test
    void itFailsIfTheClientGivesUp() throws Exception {
        EventChannel incoming = EventChannel.open(fabric);
        EventChannel outgoing = EventChannel.open(fabric);
        connect(outgoing, listen(incoming).localAddress().orElseThrow());
        QueuePairFixture server = acceptAndGreet(incoming);

        outgoing.close();

        assertThat(server.takeCompletion().status()).isIn(CompletionStatus.RETRY_EXCEEDED, CompletionStatus.FLUSHED);
    }

    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = software(Boolean.parseBoolean(arguments[0]))) {
            EventChannel channel = EventChannel.open(fabric);
            System.out.println("listening on "
                    + listen(channel).localAddress().orElseThrow().getPort() + ".");
            QueuePairFixture server = acceptAndGreet(channel);
            System.out.println("greeted");
            server.takeCompletion().orThrow();
        }
    }
}
