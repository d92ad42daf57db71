package io.github.verbs4j.socket;

import static io.github.verbs4j.socket.SocketPair.DEFAULT;
import static io.github.verbs4j.socket.SocketPair.SMALL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sockets on a device that fails. The faults are injected into {@code fabric}, and the peer has a sound one. */
class SocketFaultsTest extends FabricTest {
    private final Fabric peers = Fabric.software();

    @AfterEach
    void closePeers() {
        peers.close();
    }

    @Test
    void keepAliveFindsAPeerThatHasVanished() throws IOException {
        SocketSpec spec = SMALL.toBuilder().keepAlive(Duration.ofMillis(10)).build();
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), SMALL);
                RdmaSocket client = SocketPair.patient(RdmaSocket.connect(peers, listener.localAddress(), spec));
                RdmaSocket server = listener.accept(TEST_TIMEOUT)) {
            server.outputStream().write(7);
            assertThat(client.inputStream().read()).isEqualTo(7);
            client.outputStream().write(8);
            assertThat(server.inputStream().read()).isEqualTo(8);
            fabric.faults().takePortDown(1);
            assertThatThrownBy(client.inputStream()::read)
                    .isInstanceOf(SocketException.class)
                    .hasMessageMatching("Connection reset: .* no longer answers \\(RETRY_EXCEEDED\\)");
            server.abort();
        }
    }

    @Test
    void aCloseSaysThatBytesWereLost() throws IOException {
        try (SocketPair pair = SocketPair.open(peers, fabric, SMALL)) {
            fabric.faults().takePortDown(1);
            pair.client().outputStream().write(new byte[5]);
            assertThatThrownBy(pair.client()::close)
                    .hasMessageStartingWith("the last 5 bytes that were written may be lost: Connection reset");
            assertThat(peers.resources()).isEmpty();
        }
    }

    @Test
    void aCloseSaysThatTheEndWasLost() throws IOException {
        try (SocketPair pair = SocketPair.open(peers, fabric, SMALL)) {
            fabric.faults().takePortDown(1);
            assertThatThrownBy(pair.client()::close)
                    .hasMessageStartingWith("the end of the stream may be lost: Connection reset");
        }
    }

    @Test
    void removingTheDeviceEndsEveryWait() throws Exception {
        RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort());
        try (SocketPair pair = SocketPair.open(peers, fabric, SMALL)) {
            BackgroundTask<?> reader =
                    BackgroundTask.call(pair.server().inputStream()::read).awaitBlocked();
            BackgroundTask<?> acceptor = BackgroundTask.call(listener::accept).awaitBlocked();
            fabric.faults().removeDevice();
            assertThatThrownBy(reader::join).hasMessageStartingWith("Connection reset: the device");
            assertThatThrownBy(acceptor::join).isInstanceOf(SocketException.class);
            assertThat(listener.isOpen()).isFalse();
        }
        assertThat(fabric.resources()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "rdma_create_event_channel",
                "rdma_create_id",
                "rdma_resolve_addr",
                "rdma_resolve_route",
                "ibv_create_comp_channel",
                "ibv_create_cq",
                "ibv_alloc_pd",
                "rdma_create_qp",
                "ibv_reg_mr",
                "ibv_post_recv",
                "rdma_connect",
                "ibv_post_send",
                "ibv_req_notify_cq",
                "ibv_poll_cq",
                "rdma_get_cm_event"
            })
    void aFailedCallIsAnIoExceptionAndLeavesNothing(String function) throws IOException {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(peers, SocketPair.anyPort(), SMALL)) {
            fabric.faults().failCall(function, 1, "EIO");
            assertThatThrownBy(() -> {
                        try (RdmaSocket socket = RdmaSocket.connect(fabric, listener.localAddress(), SMALL)) {
                            SocketPair.patient(socket).inputStream().read();
                        }
                    })
                    .isInstanceOf(SocketException.class)
                    .hasStackTraceContaining("EIO");
            assertThat(fabric.faults().pendingCalls()).isEmpty();
            Await.waitUntil("all is freed", () -> fabric.resources().isEmpty());
        }
        SocketPair.open(fabric, peers, SMALL).close();
    }

    @Test
    void aFailedCompletionChannelResetsItsStreamsAndIsReplaced() throws Exception {
        try (SocketPair pair = SocketPair.open(fabric, peers, SMALL)) {
            fabric.faults().failCall("ibv_get_cq_event", 1, "EIO");
            BackgroundTask<?> reader = BackgroundTask.call(pair.client().inputStream()::readAllBytes);
            Await.waitUntil("the reader fails", () -> {
                var _ = catchThrowable(() -> pair.server().outputStream().write(1));
                return reader.isDone();
            });
            assertThatThrownBy(reader::join)
                    .hasMessageStartingWith("Connection reset")
                    .hasStackTraceContaining("EIO");
            try (SocketPair next = SocketPair.open(fabric, peers, SMALL)) {
                BackgroundTask<Integer> woken =
                        BackgroundTask.call(next.client().inputStream()::read).awaitBlocked();
                next.server().outputStream().write(7);
                assertThat(woken.join()).isEqualTo(7);
            }
        }
    }

    @Test
    void aFailedEventChannelFreesItsStreams() throws IOException {
        try (SocketPair pair = SocketPair.open(fabric, peers, SMALL)) {
            fabric.faults().failCall("rdma_get_cm_event", 1, "EIO");
            pair.server().abort();
            Await.waitUntil("all is freed", () -> fabric.resources().isEmpty());
            assertThatThrownBy(pair.client().inputStream()::read).hasMessageContaining("cannot get connection events");
        }
    }

    @Test
    void defaultBuffersShrinkUntilTheyFit() throws IOException {
        fabric.faults().failCall("ibv_reg_mr", 2, "ENOMEM");
        try (SocketPair pair = SocketPair.open(fabric, peers, DEFAULT)) {
            assertThat(pair.server().stream.receiveBytes()).isEqualTo(512 << 10);
            assertThat(pair.client().stream.receiveBytes()).isEqualTo(256 << 10);
            assertThat(fabric.pinnedBytes()).isBetween(384L << 10, 400L << 10);
        }
    }

    @Test
    void aServerThatLacksMemoryTellsBothSidesAndCarriesOn() throws IOException {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, SocketPair.anyPort(), SMALL)) {
            fabric.faults().failCall("ibv_reg_mr", 1, "ENOMEM");
            assertThatThrownBy(() -> RdmaSocket.connect(peers, listener.localAddress()))
                    .isInstanceOf(ConnectException.class)
                    .hasMessageContaining("no memory or queues for another connection");
            assertThat(catchThrowable(() -> listener.accept(TEST_TIMEOUT)))
                    .isInstanceOf(SocketException.class)
                    .hasMessageContaining("a receive buffer of 4096 bytes and a send buffer of 4096 bytes do not fit");
            RdmaSocket.connect(peers, listener.localAddress()).close();
            listener.accept(TEST_TIMEOUT).close();
        }
    }

    @Test
    void aMachineWithoutIpv6ListensOnIpv4() throws IOException {
        fabric.faults().failCall("rdma_bind_addr", 1, "EAFNOSUPPORT");
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, new InetSocketAddress(0))) {
            assertThat(listener.localAddress().getAddress()).isEqualTo(InetAddress.ofLiteral("0.0.0.0"));
        }
    }

    @Test
    void droppedSocketsAreAbortedAndFreed() throws Exception {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(peers, SocketPair.anyPort(), SMALL)) {
            BackgroundTask.run(() -> {
                        RdmaServerSocket.bind(fabric, SocketPair.anyPort());
                        RdmaSocket.connect(fabric, listener.localAddress(), SMALL);
                    })
                    .join();
            try (RdmaSocket server = SocketPair.patient(listener.accept(TEST_TIMEOUT))) {
                assertThat(fabric.resources()).isNotEmpty();
                Await.collectGarbageUntil(
                        "both are freed", () -> fabric.resources().isEmpty());
                assertThatThrownBy(server.inputStream()::read).hasMessageStartingWith("Connection reset");
            }
        }
    }
}
