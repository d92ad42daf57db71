package consumer;

import io.github.verbs4j.netty.RdmaServerSocketChannel;
import io.github.verbs4j.netty.RdmaSocketChannel;
import io.github.verbs4j.verbs.Fabric;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.util.Version;
import java.util.Random;
import java.util.concurrent.TimeUnit;

/** Sends more than a ring holds to an echo server, half-closes, and checks what comes back. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        byte[] sent = new byte[3_000_000];
        new Random(1).nextBytes(sent);
        ByteBuf received = Unpooled.buffer();
        EventLoopGroup loops = new NioEventLoopGroup(2);
        try (Fabric fabric = Fabric.software()) {
            Channel server = new ServerBootstrap()
                    .group(loops)
                    .channelFactory(() -> new RdmaServerSocketChannel(fabric))
                    .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                    .childHandler(new Echo())
                    .bind("127.0.0.1", 0)
                    .sync()
                    .channel();
            RdmaSocketChannel client = new RdmaSocketChannel(fabric);
            new Bootstrap()
                    .group(loops)
                    .channelFactory(() -> client)
                    .handler(new SimpleChannelInboundHandler<ByteBuf>() {
                        @Override
                        protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
                            received.writeBytes(bytes);
                        }
                    })
                    .connect(server.localAddress())
                    .sync();
            client.writeAndFlush(Unpooled.wrappedBuffer(sent)).sync();
            client.shutdownOutput().sync();
            client.closeFuture().sync();
            server.close().sync();
        } finally {
            loops.shutdownGracefully(0, 30, TimeUnit.SECONDS).sync();
        }
        if (!received.equals(Unpooled.wrappedBuffer(sent))) {
            throw new IllegalStateException("the echo differs");
        }
        System.out.println("Netty " + Version.identify().get("netty-transport").artifactVersion() + " echoed "
                + received.readableBytes() + " bytes");
    }

    private static final class Echo extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            context.writeAndFlush(bytes);
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event == ChannelInputShutdownEvent.INSTANCE) {
                context.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(_ -> context.close());
            }
        }
    }
}
