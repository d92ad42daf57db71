package io.github.verbs4j.netty;

import io.github.verbs4j.testing.Await;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Keeps all that reaches the end of a channel's pipeline. */
final class Recorder extends SimpleChannelInboundHandler<ByteBuf> {
    final List<Object> events = new CopyOnWriteArrayList<>();
    final List<Throwable> failures = new CopyOnWriteArrayList<>();
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private volatile boolean inactive;

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf buffer) {
        bytes.writeBytes(ByteBufUtil.getBytes(buffer));
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        events.add(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        failures.add(cause);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        inactive = true;
    }

    byte[] bytes() {
        return bytes.toByteArray();
    }

    byte[] awaitBytes(int count) {
        Await.waitUntil(count + " bytes have come", () -> bytes.size() >= count);
        return bytes();
    }

    void awaitInactive() {
        Await.waitUntil("the channel is inactive", () -> inactive);
    }
}
