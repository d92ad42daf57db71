package io.github.verbs4j.netty;

import io.github.verbs4j.socket.internal.Stream;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Copies a channel's flushed messages into its stream. */
final class OutboundPath {
    // These bound the views that are made for one write, and wasted if the stream has no room for them.
    private static final int MOST_GATHERED_BUFFERS = 256;
    private static final int MOST_GATHERED_BYTES = 256 << 10;

    private OutboundPath() {}

    /** Returns false if messages are left, because the stream is full or other channels should have their turn. */
    static boolean write(Channel channel, ChannelOutboundBuffer messages, Stream stream) throws Exception {
        int mostWrites = channel.config().getWriteSpinCount();
        // A write's listener may close the channel.
        for (int writes = 0; writes < mostWrites && !messages.isEmpty() && channel.isOpen(); writes++) {
            boolean progressed = messages.current() instanceof FileRegion region
                    ? writeFile(messages, region, stream)
                    : writeBuffers(messages, stream);
            if (!progressed) {
                break;
            }
        }
        return messages.isEmpty();
    }

    private static boolean writeBuffers(ChannelOutboundBuffer messages, Stream stream) throws Exception {
        ByteBuf first = (ByteBuf) messages.current();
        if (!first.isReadable()) {
            // This takes every empty buffer at the front.
            messages.removeBytes(0);
            return true;
        }
        int count;
        if (messages.size() == 1 && first.nioBufferCount() == 1) {
            count = stream.write(first.internalNioBuffer(first.readerIndex(), first.readableBytes()));
        } else {
            ByteBuffer[] views = gather(messages);
            count = stream.write(views, 0, views.length);
        }
        if (count > 0) {
            messages.removeBytes(count);
        }
        return count > 0;
    }

    /** Netty's {@code nioBuffers} would give one view twice for a buffer that was written twice. */
    private static ByteBuffer[] gather(ChannelOutboundBuffer messages) throws Exception {
        List<ByteBuffer> views = new ArrayList<>();
        messages.forEachFlushedMessage(new ChannelOutboundBuffer.MessageProcessor() {
            private int room = MOST_GATHERED_BYTES;

            @Override
            public boolean processMessage(Object message) {
                if (!(message instanceof ByteBuf buffer)) {
                    return false;
                }
                int length = Math.min(buffer.readableBytes(), room);
                if (length > 0) {
                    Collections.addAll(views, buffer.nioBuffers(buffer.readerIndex(), length));
                    room -= length;
                }
                return room > 0 && views.size() < MOST_GATHERED_BUFFERS;
            }
        });
        return views.toArray(ByteBuffer[]::new);
    }

    private static boolean writeFile(ChannelOutboundBuffer messages, FileRegion region, Stream stream)
            throws IOException {
        if (region.transferred() < region.count()) {
            long count = region.transferTo(new Sink(stream), region.transferred());
            if (count <= 0) {
                return false;
            }
            messages.progress(count);
        }
        if (region.transferred() >= region.count()) {
            messages.remove();
        }
        return true;
    }

    private record Sink(Stream stream) implements WritableByteChannel {
        @Override
        public int write(ByteBuffer source) throws IOException {
            return stream.write(source);
        }

        @Override
        public boolean isOpen() {
            return stream.isOpen();
        }

        /** The stream belongs to the channel, and not to the region. */
        @Override
        public void close() {}
    }
}
