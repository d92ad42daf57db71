package io.github.verbs4j.netty;

import io.github.verbs4j.socket.internal.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.io.IOException;

/** Moves a stream's bytes into a channel's pipeline, with the events of Netty's NIO channel. Only for the event loop. */
final class InboundPath {
    private final RdmaSocketChannel channel;

    /** Whether bytes are to be read when they come. With auto-read on, that outlasts the request. */
    private boolean interested;

    /** Whether a read was asked for since the last buffer went to the pipeline. */
    private boolean requested;

    private boolean reading;
    private volatile boolean shutDown;

    InboundPath(RdmaSocketChannel channel) {
        this.channel = channel;
    }

    void request() {
        interested = true;
        requested = true;
    }

    void cancelRequest() {
        interested = false;
        requested = false;
    }

    boolean wantsBytes() {
        return interested && !shutDown && channel.isActive();
    }

    boolean isReading() {
        return reading;
    }

    boolean isShutDown() {
        return shutDown;
    }

    void shutDown(Stream stream) throws IOException {
        stream.shutdownInput();
        if (!shutDown) {
            shutDown = true;
            if (channel.config().isAllowHalfClosure()) {
                channel.eventLoop().execute(() -> fire(ChannelInputShutdownReadComplete.INSTANCE));
            }
        }
    }

    /** Reads as many buffers as the channel's allocator allows at a time. */
    @SuppressWarnings("deprecation") // Netty's own Unsafe returns the deprecated type.
    void read(Stream stream) {
        ChannelConfig config = channel.config();
        ChannelPipeline pipeline = channel.pipeline();
        RecvByteBufAllocator.Handle sizes = channel.unsafe().recvBufAllocHandle();
        sizes.reset(config);
        int count = 0;
        Throwable failure = null;
        reading = true;
        try {
            do {
                ByteBuf buffer = sizes.allocate(config.getAllocator());
                sizes.attemptedBytesRead(buffer.writableBytes());
                count = fillOrRelease(buffer, stream);
                sizes.lastBytesRead(count);
                if (count <= 0) {
                    break;
                }
                sizes.incMessagesRead(1);
                requested = false;
                pipeline.fireChannelRead(buffer);
            } while (sizes.continueReading() && channel.isActive() && !shutDown);
        } catch (IOException | RuntimeException | Error e) {
            failure = e;
        }
        try {
            sizes.readComplete();
            pipeline.fireChannelReadComplete();
        } finally {
            reading = false;
        }
        interested &= requested || config.isAutoRead();
        if (failure != null) {
            pipeline.fireExceptionCaught(failure);
            // Even with half-closure allowed, so that a reset never looks like the end of the stream.
            channel.closeNow();
        } else if (count < 0) {
            onEndOfStream();
        }
    }

    /** After the end of the input no read is left to find a reset, and the channel would keep its pinned buffers. */
    void closeIfReset(Stream stream) {
        try {
            stream.throwIfReset();
        } catch (IOException reset) {
            channel.pipeline().fireExceptionCaught(reset);
            channel.closeNow();
        }
    }

    private static int fillOrRelease(ByteBuf buffer, Stream stream) throws IOException {
        int count = 0;
        try {
            count = stream.read(buffer.internalNioBuffer(buffer.writerIndex(), buffer.writableBytes()));
            buffer.writerIndex(buffer.writerIndex() + Math.max(0, count));
            return count;
        } finally {
            if (count <= 0) {
                buffer.release();
            }
        }
    }

    private void onEndOfStream() {
        if (!channel.config().isAllowHalfClosure()) {
            channel.closeNow();
        } else if (!shutDown) {
            shutDown = true;
            fire(ChannelInputShutdownEvent.INSTANCE);
            fire(ChannelInputShutdownReadComplete.INSTANCE);
        }
    }

    private void fire(Object event) {
        if (channel.isOpen()) {
            channel.pipeline().fireUserEventTriggered(event);
        }
    }
}
