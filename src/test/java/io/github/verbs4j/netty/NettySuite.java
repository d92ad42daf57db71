package io.github.verbs4j.netty;

import static io.github.verbs4j.netty.NettySuiteRunner.loops;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.socket.RdmaSocket;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapFactory;
import io.netty.testsuite.transport.socket.AbstractSocketReuseFdTest;
import io.netty.testsuite.transport.socket.AbstractSocketShutdownOutputByPeerTest;
import io.netty.testsuite.transport.socket.CompositeBufferGatheringWriteTest;
import io.netty.testsuite.transport.socket.SocketAddressesTest;
import io.netty.testsuite.transport.socket.SocketAutoReadTest;
import io.netty.testsuite.transport.socket.SocketBufReleaseTest;
import io.netty.testsuite.transport.socket.SocketCancelWriteTest;
import io.netty.testsuite.transport.socket.SocketChannelNotYetConnectedTest;
import io.netty.testsuite.transport.socket.SocketCloseForciblyTest;
import io.netty.testsuite.transport.socket.SocketConditionalWritabilityTest;
import io.netty.testsuite.transport.socket.SocketConnectTest;
import io.netty.testsuite.transport.socket.SocketDataReadInitialStateTest;
import io.netty.testsuite.transport.socket.SocketEchoTest;
import io.netty.testsuite.transport.socket.SocketExceptionHandlingTest;
import io.netty.testsuite.transport.socket.SocketFileRegionTest;
import io.netty.testsuite.transport.socket.SocketFixedLengthEchoTest;
import io.netty.testsuite.transport.socket.SocketGatheringWriteTest;
import io.netty.testsuite.transport.socket.SocketHalfClosedTest;
import io.netty.testsuite.transport.socket.SocketMultipleConnectTest;
import io.netty.testsuite.transport.socket.SocketObjectEchoTest;
import io.netty.testsuite.transport.socket.SocketReadPendingTest;
import io.netty.testsuite.transport.socket.SocketRstTest;
import io.netty.testsuite.transport.socket.SocketSpdyEchoTest;
import io.netty.testsuite.transport.socket.SocketSslEchoTest;
import io.netty.testsuite.transport.socket.SocketSslGreetingTest;
import io.netty.testsuite.transport.socket.SocketSslSessionReuseTest;
import io.netty.testsuite.transport.socket.SocketStartTlsTest;
import io.netty.testsuite.transport.socket.SocketStringEchoTest;
import io.netty.testsuite.transport.socket.TrafficShapingHandlerTest;
import io.netty.testsuite.transport.socket.WriteBeforeRegisteredTest;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/**
 * The classes of Netty's socket test suite, given our channels. Only {@link NettySuiteRunner} runs them. Before adding one,
 * or raising Netty's version, read it for the addresses that it dials.
 */
final class NettySuite {
    private NettySuite() {}

    static final class CompositeBufferGatheringWrite extends CompositeBufferGatheringWriteTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class AutoRead extends SocketAutoReadTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class BufRelease extends SocketBufReleaseTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class CancelWrite extends SocketCancelWriteTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class CloseForcibly extends SocketCloseForciblyTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class ConditionalWritability extends SocketConditionalWritabilityTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class Connect extends SocketConnectTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class DataReadInitialState extends SocketDataReadInitialStateTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class Echo extends SocketEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class ExceptionHandling extends SocketExceptionHandlingTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class FileRegion extends SocketFileRegionTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class FixedLengthEcho extends SocketFixedLengthEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class GatheringWrite extends SocketGatheringWriteTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class HalfClosed extends SocketHalfClosedTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class MultipleConnect extends SocketMultipleConnectTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class ObjectEcho extends SocketObjectEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class ReadPending extends SocketReadPendingTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class Rst extends SocketRstTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class SpdyEcho extends SocketSpdyEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class SslEcho extends SocketSslEchoTest {
        /** One allocator, and not each, since the class is slow. */
        @Override
        protected List<ByteBufAllocator> newAllocators() {
            return List.of(ByteBufAllocator.DEFAULT);
        }

        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class SslGreeting extends SocketSslGreetingTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class SslSessionReuse extends SocketSslSessionReuseTest {
        /** Hides the source of the cases that need a native OpenSSL. */
        public static Collection<Object[]> jdkAndOpenSSL() throws Exception {
            return jdkOnly();
        }

        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class StartTls extends SocketStartTlsTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class StringEcho extends SocketStringEchoTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class TrafficShapingHandler extends TrafficShapingHandlerTest {
        /** One allocator, and not each, since the class is slow. */
        @Override
        protected List<ByteBufAllocator> newAllocators() {
            return List.of(ByteBufAllocator.DEFAULT);
        }

        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }
    }

    static final class ReuseFd extends AbstractSocketReuseFdTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }
    }

    static final class Addresses extends SocketAddressesTest {
        @Override
        protected List<BootstrapComboFactory<ServerBootstrap, Bootstrap>> newFactories() {
            return List.of(loops());
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }

        @Override
        protected void assertAddress(SocketAddress address) {
            assertThat(address).isInstanceOfSatisfying(InetSocketAddress.class, inet -> {
                assertThat(inet.getAddress()).isEqualTo(Loops.anyPort().getAddress());
                assertThat(inet.getPort()).isPositive();
            });
        }
    }

    static final class NotYetConnected extends SocketChannelNotYetConnectedTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return List.of(loops()::newClientInstance);
        }
    }

    static final class WriteBeforeRegistered extends WriteBeforeRegisteredTest {
        @Override
        protected List<BootstrapFactory<Bootstrap>> newFactories() {
            return List.of(loops()::newClientInstance);
        }

        /** The test dials this address, so it is that of a listener of ours. */
        @Override
        protected SocketAddress newSocketAddress() {
            Channel listener = loops().newServerInstance()
                    .childHandler(new ChannelInboundHandlerAdapter())
                    .bind(Loops.anyPort())
                    .syncUninterruptibly()
                    .channel();
            return listener.localAddress();
        }
    }

    /** The peer is the blocking socket, where Netty has a {@code java.net.Socket}. */
    static final class ShutdownOutputByPeer
            extends AbstractSocketShutdownOutputByPeerTest<AtomicReference<RdmaSocket>> {
        @Override
        protected List<BootstrapFactory<ServerBootstrap>> newFactories() {
            return List.of(loops()::newServerInstance);
        }

        @Override
        protected SocketAddress newSocketAddress() {
            return Loops.anyPort();
        }

        @Override
        protected AtomicReference<RdmaSocket> newSocket() {
            return new AtomicReference<>();
        }

        @Override
        protected void connect(AtomicReference<RdmaSocket> peer, SocketAddress address) throws IOException {
            peer.set(RdmaSocket.connect(loops().fabric, (InetSocketAddress) address));
        }

        @Override
        protected void write(AtomicReference<RdmaSocket> peer, int data) throws IOException {
            peer.get().outputStream().write(data);
        }

        @Override
        protected void shutdownOutput(AtomicReference<RdmaSocket> peer) throws IOException {
            peer.get().shutdownOutput();
        }

        @Override
        protected void close(AtomicReference<RdmaSocket> peer) throws IOException {
            peer.get().close();
        }
    }
}
