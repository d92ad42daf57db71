package io.github.verbs4j.netty;

import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.socket.internal.Stream;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.SocketChannelConfig;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/** The options of a connected channel. Those that mean nothing to RDMA are kept, so that code written for TCP runs. */
final class ChannelSettings extends AbstractChannelSettings<ChannelSettings> implements SocketChannelConfig {
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(30);
    private static final AtomicBoolean WARNED = new AtomicBoolean();

    private static final OptionTable<ChannelSettings> OPTIONS = new OptionTable<ChannelSettings>()
            .with(ChannelOption.SO_RCVBUF, ChannelSettings::getReceiveBufferSize, ChannelSettings::setReceiveBufferSize)
            .with(ChannelOption.SO_SNDBUF, ChannelSettings::getSendBufferSize, ChannelSettings::setSendBufferSize)
            .with(ChannelOption.SO_KEEPALIVE, ChannelSettings::isKeepAlive, ChannelSettings::setKeepAlive)
            .with(ChannelOption.SO_LINGER, ChannelSettings::getSoLinger, ChannelSettings::setSoLinger)
            .with(
                    ChannelOption.ALLOW_HALF_CLOSURE,
                    ChannelSettings::isAllowHalfClosure,
                    ChannelSettings::setAllowHalfClosure)
            .with(ChannelOption.TCP_NODELAY, ChannelSettings::isTcpNoDelay, ChannelSettings::setTcpNoDelay)
            .with(ChannelOption.SO_REUSEADDR, ChannelSettings::isReuseAddress, ChannelSettings::setReuseAddress)
            .with(ChannelOption.IP_TOS, ChannelSettings::getTrafficClass, ChannelSettings::setTrafficClass);

    private final RdmaSocketChannel owner;
    private volatile boolean keepAlive;
    private volatile int lingerSeconds = -1;
    private volatile boolean allowHalfClosure;
    private volatile boolean noDelay = true;
    private volatile int trafficClass;

    ChannelSettings(RdmaSocketChannel owner) {
        super(owner, new AdaptiveRecvByteBufAllocator(), OPTIONS);
        this.owner = owner;
    }

    @Override
    Duration keepAliveInterval() {
        return keepAlive ? KEEP_ALIVE : Duration.ZERO;
    }

    /** Only once, since a child option is set for every connection. */
    private void warnIfTooLate(String option, int asked, int actual) {
        if (owner.stream() != null && asked != actual && !WARNED.getAndSet(true)) {
            Log.LOGGER.warn(
                    "{} of {} has no effect on {}, whose buffers exist already. Set it before connecting, and on a server"
                            + " with option(), not childOption().",
                    option,
                    asked,
                    owner);
        }
    }

    @Override
    public <T> boolean setOption(ChannelOption<T> option, T value) {
        if (!super.setOption(option, value)) {
            return false;
        }
        // A size that came too late is refused, which makes a bootstrap warn.
        boolean isSize = option.equals(ChannelOption.SO_RCVBUF) || option.equals(ChannelOption.SO_SNDBUF);
        return !isSize || owner.stream() == null || value.equals(getOption(option));
    }

    @Override
    protected void autoReadCleared() {
        owner.onAutoReadCleared();
    }

    @Override
    public int getReceiveBufferSize() {
        Stream stream = owner.stream();
        return stream == null ? super.getReceiveBufferSize() : stream.receiveBytes();
    }

    @Override
    public ChannelSettings setReceiveBufferSize(int value) {
        super.setReceiveBufferSize(value);
        warnIfTooLate("SO_RCVBUF", value, getReceiveBufferSize());
        return this;
    }

    @Override
    public int getSendBufferSize() {
        Stream stream = owner.stream();
        return stream == null ? super.getSendBufferSize() : stream.sendBytes();
    }

    @Override
    public ChannelSettings setSendBufferSize(int value) {
        super.setSendBufferSize(value);
        warnIfTooLate("SO_SNDBUF", value, getSendBufferSize());
        return this;
    }

    @Override
    public boolean isKeepAlive() {
        return keepAlive;
    }

    @Override
    public ChannelSettings setKeepAlive(boolean value) {
        keepAlive = value;
        Stream stream = owner.stream();
        if (stream != null) {
            stream.keepAlive(keepAliveInterval());
        }
        return this;
    }

    @Override
    public int getSoLinger() {
        return lingerSeconds;
    }

    @Override
    public ChannelSettings setSoLinger(int value) {
        lingerSeconds = Math.max(-1, value);
        return this;
    }

    @Override
    public boolean isAllowHalfClosure() {
        return allowHalfClosure;
    }

    @Override
    public ChannelSettings setAllowHalfClosure(boolean value) {
        allowHalfClosure = value;
        return this;
    }

    @Override
    public boolean isTcpNoDelay() {
        return noDelay;
    }

    @Override
    public ChannelSettings setTcpNoDelay(boolean value) {
        noDelay = value;
        return this;
    }

    @Override
    public int getTrafficClass() {
        return trafficClass;
    }

    @Override
    public ChannelSettings setTrafficClass(int value) {
        trafficClass = value;
        return this;
    }

    // The rest only narrows the return types, as the interface demands.

    @Override
    public ChannelSettings setAutoClose(boolean value) {
        super.setAutoClose(value);
        return this;
    }
}
