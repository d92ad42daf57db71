package io.github.verbs4j.netty;

import io.github.verbs4j.socket.internal.StreamOptions;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.MessageSizeEstimator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.WriteBufferWaterMark;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The options that connected and listening channels share. {@code S} is the subclass, which the setters return. */
abstract class AbstractChannelSettings<S extends AbstractChannelSettings<S>> extends DefaultChannelConfig {
    private final OptionTable<S> options;
    private volatile int receiveBytes;
    private volatile int sendBytes;
    private volatile boolean reuseAddress;

    AbstractChannelSettings(Channel owner, RecvByteBufAllocator allocator, OptionTable<S> options) {
        super(owner, allocator);
        this.options = options;
    }

    @SuppressWarnings("unchecked") // Each subclass passes itself as S.
    private S self() {
        return (S) this;
    }

    StreamOptions streamOptions() {
        return new StreamOptions(
                receiveBytes,
                sendBytes,
                Duration.ofMillis(getConnectTimeoutMillis()),
                StreamOptions.DEFAULTS.closeTimeout(),
                keepAliveInterval());
    }

    Duration keepAliveInterval() {
        return Duration.ZERO;
    }

    /** As with TCP, a size is a hint, and is brought within the limits. */
    private static int ringBytes(String option, int asked) {
        if (asked <= 0) {
            throw new IllegalArgumentException(option + " is " + asked + ", but must be positive");
        }
        return Math.clamp(asked, StreamOptions.MIN_RING_BYTES, StreamOptions.MAX_RING_BYTES);
    }

    @Override
    public Map<ChannelOption<?>, Object> getOptions() {
        return getOptions(super.getOptions(), options.options());
    }

    @Override
    public <T> @Nullable T getOption(ChannelOption<T> option) {
        return options.has(option) ? options.get(self(), option) : super.getOption(option);
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        if (!options.has(option)) {
            return super.setOption(option, value);
        }
        validate(option, value);
        options.set(self(), option, value);
        return true;
    }

    public int getReceiveBufferSize() {
        return receiveBytes;
    }

    public S setReceiveBufferSize(int value) {
        receiveBytes = ringBytes("SO_RCVBUF", value);
        return self();
    }

    public int getSendBufferSize() {
        return sendBytes;
    }

    public S setSendBufferSize(int value) {
        sendBytes = ringBytes("SO_SNDBUF", value);
        return self();
    }

    public boolean isReuseAddress() {
        return reuseAddress;
    }

    public S setReuseAddress(boolean value) {
        reuseAddress = value;
        return self();
    }

    public S setPerformancePreferences(int connectionTime, int latency, int bandwidth) {
        return self();
    }

    // The rest only narrows the return types, as the subclasses' interfaces demand.

    @Override
    public S setConnectTimeoutMillis(int value) {
        super.setConnectTimeoutMillis(value);
        return self();
    }

    @Override
    @Deprecated
    public S setMaxMessagesPerRead(int value) {
        super.setMaxMessagesPerRead(value);
        return self();
    }

    @Override
    public S setWriteSpinCount(int value) {
        super.setWriteSpinCount(value);
        return self();
    }

    @Override
    public S setAllocator(ByteBufAllocator value) {
        super.setAllocator(value);
        return self();
    }

    @Override
    public S setRecvByteBufAllocator(RecvByteBufAllocator value) {
        super.setRecvByteBufAllocator(value);
        return self();
    }

    @Override
    public S setAutoRead(boolean value) {
        super.setAutoRead(value);
        return self();
    }

    @Override
    public S setMessageSizeEstimator(MessageSizeEstimator value) {
        super.setMessageSizeEstimator(value);
        return self();
    }

    @Override
    public S setWriteBufferWaterMark(WriteBufferWaterMark value) {
        super.setWriteBufferWaterMark(value);
        return self();
    }
}
