package io.github.verbs4j.netty;

import static io.github.verbs4j.netty.ChannelTest.failureOf;
import static io.github.verbs4j.netty.ChannelTest.succeeded;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Fabric;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What needs the software fabric's faults. */
class ChannelFaultsTest extends FabricTest {
    @Test
    void aServerThatCannotPinBuffersRefusesOnePeerAndGoesOn() throws IOException {
        try (Loops loops = new Loops(fabric)) {
            List<Throwable> failures = new CopyOnWriteArrayList<>();
            Recorder child = new Recorder();
            InetSocketAddress address = (InetSocketAddress) succeeded(loops.newServerInstance()
                            .option(ChannelOption.SO_RCVBUF, 8192)
                            .option(ChannelOption.SO_SNDBUF, 4096)
                            .handler(new ChannelInboundHandlerAdapter() {
                                @Override
                                public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                                    failures.add(cause);
                                }
                            })
                            .childHandler(child)
                            .bind(Loops.anyPort()))
                    .localAddress();
            try (Fabric clients = Fabric.software()) {
                fabric.faults().failCall("ibv_reg_mr", 1, "ENOMEM");
                assertThatThrownBy(() -> RdmaSocket.connect(clients, address)).isInstanceOf(ConnectException.class);
                Await.waitUntil("the server is told", () -> !failures.isEmpty());
                assertThat(failures.getFirst()).hasMessageContainingAll("8192", "4096", "do not fit");

                try (RdmaSocket next = RdmaSocket.connect(clients, address)) {
                    next.outputStream().write(7);
                    assertThat(child.awaitBytes(1)).containsExactly(7);
                }
            }
        }
    }

    /** The close ends when the retries run out, or when it has lingered, whichever is first. */
    @ParameterizedTest
    @ValueSource(ints = {-1, 1})
    void aCloseFailsIfItsBytesCannotBeDelivered(int lingerSeconds) throws Exception {
        try (Loops loops = new Loops(fabric);
                RdmaServerSocket server = RdmaServerSocket.bind(fabric, Loops.anyPort())) {
            Recorder recorder = new Recorder();
            Channel channel = succeeded(loops.newClientInstance()
                    .option(ChannelOption.SO_LINGER, lingerSeconds)
                    .handler(recorder)
                    .connect(server.localAddress()));
            try (RdmaSocket _ = server.accept(TEST_TIMEOUT)) {
                fabric.faults().takePortDown(1);
                ChannelPromise close = channel.newPromise();
                channel.eventLoop()
                        .submit(() -> {
                            var _ = channel.writeAndFlush(Unpooled.wrappedBuffer(new byte[100]));
                            var _ = channel.close(close);
                        })
                        .get();
                assertThat(channel.isOpen()).isFalse();
                assertThat(failureOf(close)).isInstanceOf(IOException.class).hasMessageContaining("may be lost");
                recorder.awaitInactive();
                fabric.faults().bringPortUp(1);
            }
        }
    }
}
