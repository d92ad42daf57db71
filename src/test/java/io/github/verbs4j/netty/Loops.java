package io.github.verbs4j.netty;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.testsuite.transport.TestsuitePermutation.BootstrapComboFactory;
import java.net.InetSocketAddress;

/** An event loop for servers and one for clients, so that a test can block either, and bootstraps that use them. */
final class Loops implements BootstrapComboFactory<ServerBootstrap, Bootstrap>, AutoCloseable {
    final EventLoopGroup servers = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    final EventLoopGroup clients = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    final Fabric fabric;

    Loops(Fabric fabric) {
        this.fabric = fabric;
    }

    static InetSocketAddress anyPort() {
        return new InetSocketAddress(TestFabric.getIpv4Address(), 0);
    }

    @Override
    public ServerBootstrap newServerInstance() {
        return new ServerBootstrap().group(servers).channelFactory(() -> new RdmaServerSocketChannel(fabric));
    }

    @Override
    public Bootstrap newClientInstance() {
        return new Bootstrap().group(clients).channelFactory(() -> new RdmaSocketChannel(fabric));
    }

    static void stop(EventLoopGroup group) {
        long seconds = FabricTest.TEST_TIMEOUT.toSeconds();
        assertThat(group.shutdownGracefully(0, seconds, SECONDS).awaitUninterruptibly(seconds, SECONDS))
                .as("the event loops have ended")
                .isTrue();
    }

    @Override
    public void close() {
        stop(clients);
        stop(servers);
    }
}
