package io.github.verbs4j.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.testing.Await;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.BindException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RdmaServerSocketChannelTest extends ChannelTest {
    private final List<SocketChannel> accepted = new CopyOnWriteArrayList<>();
    private final Recorder recorder = new Recorder();
    private ServerBootstrap bootstrap;

    @BeforeEach
    void makeBootstrap() {
        bootstrap = loops.newServerInstance().childHandler(new ChannelInitializer<SocketChannel>() {
            @Override
            protected void initChannel(SocketChannel child) {
                child.pipeline().addLast(recorder);
                accepted.add(child);
            }
        });
    }

    private ServerSocketChannel bind() {
        return (ServerSocketChannel) succeeded(bootstrap.bind(Loops.anyPort()));
    }

    @Test
    void aChildHasTheListenersBufferSizesAndOutlivesIt() throws IOException {
        bootstrap.option(ChannelOption.SO_RCVBUF, 8192).option(ChannelOption.SO_SNDBUF, 16_384);
        ServerSocketChannel server = bind();
        try (RdmaSocket client = RdmaSocket.connect(fabric, server.localAddress())) {
            Await.waitUntil("it is accepted", () -> !accepted.isEmpty());
            SocketChannel child = accepted.getFirst();
            assertThat((Channel) child.parent()).isSameAs(server);
            assertThat(child.remoteAddress()).isEqualTo(client.localAddress());
            assertThat(child.config().setOption(ChannelOption.SO_RCVBUF, 1 << 20))
                    .isFalse();
            assertThat(child.config().setOption(ChannelOption.SO_SNDBUF, 1 << 20))
                    .isFalse();
            assertThat(child.config().setOption(ChannelOption.SO_SNDBUF, 16_384))
                    .isTrue();
            assertThat(child.config().getReceiveBufferSize()).isEqualTo(8192);
            assertThat(child.config().getSendBufferSize()).isEqualTo(16_384);

            succeeded(server.close());
            client.outputStream().write(7);
            assertThat(recorder.awaitBytes(1)).containsExactly(7);
        }
    }

    @Test
    void aPortIsTakenUntilTheListenersEventLoopEnds() {
        ServerSocketChannel server = bind();
        assertThat(failureOf(bootstrap.bind(server.localAddress()))).isInstanceOf(BindException.class);
        Loops.stop(loops.servers);
        assertThat(server.closeFuture().isDone()).isTrue();
        assertThat(countObjects("cm_id")).isZero();
    }

    @Test
    void closingTheFabricClosesTheListener() {
        bootstrap.handler(recorder);
        bind();
        fabric.close();
        recorder.awaitInactive();
        assertThat(recorder.failures)
                .singleElement()
                .satisfies(failure -> assertThat(failure).hasMessageContaining("fabric is closed"));
    }
}
