package io.github.verbs4j.socket;

import static io.github.verbs4j.socket.SocketPair.SMALL;
import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.IPV6;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Listening and connecting, on every stack. */
@Needs(CONNECTION_MANAGER)
class ServerSocketTest extends ContractTest {
    @ParameterizedTest
    @ValueSource(strings = {"0.0.0.0", "::"})
    @Needs({CONNECTION_MANAGER, IPV6})
    void eitherWildcardTakesBothFamilies(String wildcard) throws IOException {
        try (RdmaServerSocket listener =
                RdmaServerSocket.bind(fabric, new InetSocketAddress(InetAddress.ofLiteral(wildcard), 0), SMALL)) {
            for (InetAddress host : List.of(TestFabric.getIpv4Address(), TestFabric.getIpv6Address())) {
                InetSocketAddress address =
                        new InetSocketAddress(host, listener.localAddress().getPort());
                try (RdmaSocket client = RdmaSocket.connect(fabric, address, SMALL);
                        RdmaSocket server = SocketPair.patient(listener.accept(TEST_TIMEOUT))) {
                    client.outputStream().write(7);
                    assertThat(server.inputStream().read()).isEqualTo(7);
                    assertThat(server.peerAddress()).isEqualTo(client.localAddress());
                }
            }
        }
    }

    @Test
    void aPortIsTakenUntilItsSocketClosesAndThenRefuses() throws IOException {
        InetSocketAddress address;
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort())) {
            address = listener.localAddress();
            assertThatThrownBy(() -> RdmaServerSocket.bind(fabric, address))
                    .isInstanceOf(BindException.class)
                    .hasMessageContaining(":" + address.getPort());
            assertThatThrownBy(() -> listener.accept(NO_EVENT_TIMEOUT)).isInstanceOf(SocketTimeoutException.class);
            assertThatThrownBy(() -> listener.accept(Duration.ZERO)).isInstanceOf(SocketTimeoutException.class);
        }
        assertThatThrownBy(() -> RdmaSocket.connect(fabric, address, SMALL))
                .isInstanceOf(ConnectException.class)
                .hasMessageStartingWith("Connection refused: nobody listens on");
        assertThat(fabric.resources()).isEmpty();
        RdmaServerSocket.bind(fabric, address).close();
    }

    @Test
    void peersBeyondTheBacklogWaitTheirTurn() throws Exception {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(
                        fabric,
                        SocketPair.anyPort(),
                        SMALL.toBuilder().backlog(1).build());
                RdmaSocket first = RdmaSocket.connect(fabric, listener.localAddress(), SMALL)) {
            BackgroundTask<RdmaSocket> waiting =
                    BackgroundTask.call(() -> RdmaSocket.connect(fabric, listener.localAddress(), SMALL));
            Thread.sleep(NO_EVENT_TIMEOUT);
            assertThat(waiting.isDone()).isFalse();
            try (RdmaSocket accepted = listener.accept(TEST_TIMEOUT);
                    RdmaSocket second = SocketPair.patient(waiting.join())) {
                assertThat(accepted.peerAddress()).isEqualTo(first.localAddress());
                listener.close();
                assertThatThrownBy(second.inputStream()::read).hasMessageStartingWith("Connection reset");
                first.outputStream().write(7);
                assertThat(SocketPair.patient(accepted).inputStream().read()).isEqualTo(7);
            }
        }
    }

    @Test
    void aPeerThatHasComeAndGoneIsStillAccepted() throws IOException {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), SMALL)) {
            try (RdmaSocket client = RdmaSocket.connect(fabric, listener.localAddress(), SMALL)) {
                client.outputStream().write(7);
            }
            try (RdmaSocket server = SocketPair.patient(listener.accept(TEST_TIMEOUT))) {
                assertThat(server.inputStream().readAllBytes()).containsExactly(7);
            }
        }
    }

    @Test
    void aCloseOrAnInterruptEndsAWaitingAccept() throws IOException {
        RdmaServerSocket closed = RdmaServerSocket.bind(fabric, SocketPair.anyPort());
        BackgroundTask<?> first = BackgroundTask.call(closed::accept).awaitBlocked();
        closed.close();
        assertThatThrownBy(first::join).isInstanceOf(ClosedChannelException.class);

        RdmaServerSocket interrupted = RdmaServerSocket.bind(fabric, SocketPair.anyPort());
        BackgroundTask<?> second = BackgroundTask.call(interrupted::accept).awaitBlocked();
        second.interrupt();
        assertThatThrownBy(second::join).isInstanceOf(ClosedByInterruptException.class);
        assertThat(interrupted.isOpen()).isFalse();
    }

    @Test
    void aConnectThatGetsNoAnswerTimesOutOrIsInterruptedAndLeavesNothing() throws Exception {
        try (Listener silent = Listener.bind(fabric, SocketPair.anyPort())) {
            BackgroundTask<?> connecting =
                    BackgroundTask.call(() -> RdmaSocket.connect(fabric, silent.localAddress(), SMALL));
            try (ConnectRequest _ = silent.poll(TEST_TIMEOUT).orElseThrow()) {
                connecting.interrupt();
                assertThatThrownBy(connecting::join).isInstanceOf(ClosedByInterruptException.class);
            }
            SocketSpec hasty =
                    SMALL.toBuilder().connectTimeout(NO_EVENT_TIMEOUT).build();
            assertThatThrownBy(() -> RdmaSocket.connect(fabric, silent.localAddress(), hasty))
                    .isInstanceOf(SocketTimeoutException.class)
                    .hasMessageEndingWith("did not answer within 100 ms");
        }
        Await.waitUntil("all is freed", () -> fabric.resources().isEmpty());
    }

    @Test
    void bothSidesTakeTheirTimeoutsFromTheSpec() throws IOException {
        SocketSpec spec = SMALL.toBuilder()
                .readTimeout(NO_EVENT_TIMEOUT)
                .writeTimeout(TEST_TIMEOUT)
                .build();
        assertThat(spec.toBuilder().build())
                .isEqualTo(spec)
                .hasSameHashCodeAs(spec)
                .isNotEqualTo(SMALL);
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), spec);
                RdmaSocket client = RdmaSocket.connect(fabric, listener.localAddress(), spec);
                RdmaSocket server = listener.accept()) {
            for (RdmaSocket socket : List.of(client, server)) {
                assertThatThrownBy(socket.inputStream()::read).isInstanceOf(SocketTimeoutException.class);
                assertThat(socket.writeTimeout()).isEqualTo(TEST_TIMEOUT);
            }
        }
    }

    @Test
    void badArgumentsAreNamed() {
        InetSocketAddress unresolved = InetSocketAddress.createUnresolved("no-such-host", 1);
        assertThatThrownBy(() -> RdmaSocket.connect(fabric, unresolved))
                .isInstanceOf(UnknownHostException.class)
                .hasMessageContaining("no-such-host");
        assertThatThrownBy(() -> RdmaServerSocket.bind(fabric, unresolved)).isInstanceOf(UnknownHostException.class);
        assertThatThrownBy(() -> SocketSpec.builder().receiveBufferBytes(100))
                .hasMessage("receiveBufferBytes is 100, but must be from 4096 to 536870912");
        assertThatThrownBy(() -> SocketSpec.builder().keepAlive(Duration.ofSeconds(-1)))
                .hasMessageStartingWith("keepAlive is PT-1S");
        assertThatThrownBy(() -> SocketSpec.builder().backlog(0)).hasMessageStartingWith("backlog is 0");
    }
}
