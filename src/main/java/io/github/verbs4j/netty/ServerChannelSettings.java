package io.github.verbs4j.netty;

import io.github.verbs4j.socket.internal.Acceptor;
import io.netty.channel.ChannelOption;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannelConfig;

/** The options of a listening channel, which include the buffer sizes of the connections that it accepts. */
final class ServerChannelSettings extends AbstractChannelSettings<ServerChannelSettings>
        implements ServerSocketChannelConfig {
    private static final OptionTable<ServerChannelSettings> OPTIONS = new OptionTable<ServerChannelSettings>()
            .with(
                    ChannelOption.SO_RCVBUF,
                    ServerChannelSettings::getReceiveBufferSize,
                    ServerChannelSettings::setReceiveBufferSize)
            .with(
                    ChannelOption.SO_SNDBUF,
                    ServerChannelSettings::getSendBufferSize,
                    ServerChannelSettings::setSendBufferSize)
            .with(ChannelOption.SO_BACKLOG, ServerChannelSettings::getBacklog, ServerChannelSettings::setBacklog)
            .with(
                    ChannelOption.SO_REUSEADDR,
                    ServerChannelSettings::isReuseAddress,
                    ServerChannelSettings::setReuseAddress);

    private final RdmaServerSocketChannel owner;
    private volatile int backlog = Acceptor.DEFAULT_BACKLOG;

    ServerChannelSettings(RdmaServerSocketChannel owner) {
        super(owner, new ServerChannelRecvByteBufAllocator(), OPTIONS);
        this.owner = owner;
    }

    @Override
    protected void autoReadCleared() {
        owner.onAutoReadCleared();
    }

    @Override
    public int getBacklog() {
        return backlog;
    }

    @Override
    public ServerChannelSettings setBacklog(int value) {
        if (value < 0) {
            throw new IllegalArgumentException(
                    "SO_BACKLOG is " + value + ", but must be positive, or zero for the default");
        }
        backlog = value == 0 ? Acceptor.DEFAULT_BACKLOG : value;
        return this;
    }

    // The rest only narrows the return types, as the interface demands.

    @Override
    public ServerChannelSettings setWriteBufferHighWaterMark(int value) {
        super.setWriteBufferHighWaterMark(value);
        return this;
    }

    @Override
    public ServerChannelSettings setWriteBufferLowWaterMark(int value) {
        super.setWriteBufferLowWaterMark(value);
        return this;
    }
}
