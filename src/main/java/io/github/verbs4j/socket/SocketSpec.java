package io.github.verbs4j.socket;

import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.socket.internal.Acceptor;
import io.github.verbs4j.socket.internal.StreamOptions;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a socket. A listening socket passes its own to those that it accepts. As in {@code java.net}, a duration
 * of zero means never.
 *
 * <p>Immutable.
 */
public final class SocketSpec {
    static final SocketSpec DEFAULTS = builder().build();

    final StreamOptions options;
    private final int backlog;
    private final Duration readTimeout;
    private final Duration writeTimeout;

    private SocketSpec(StreamOptions options, int backlog, Duration readTimeout, Duration writeTimeout) {
        this.readTimeout = readTimeout;
        this.writeTimeout = writeTimeout;
        this.options = options;
        this.backlog = backlog;
    }

    /** Returns a builder that has the defaults. */
    public static Builder builder() {
        return new Builder(StreamOptions.DEFAULTS, Acceptor.DEFAULT_BACKLOG);
    }

    /** Returns a builder that has these settings. */
    public Builder toBuilder() {
        return new Builder(options, backlog).readTimeout(readTimeout).writeTimeout(writeTimeout);
    }

    /** Returns the size of the receive buffer, or zero for the default. */
    public int receiveBufferBytes() {
        return options.receiveBytes();
    }

    /** Returns the size of the send buffer, or zero for the default. */
    public int sendBufferBytes() {
        return options.sendBytes();
    }

    /** Returns how long a handshake may take. */
    public Duration connectTimeout() {
        return options.connectTimeout();
    }

    /** Returns how long a new socket's reads wait for a byte. */
    public Duration readTimeout() {
        return readTimeout;
    }

    /** Returns how long a new socket's writes wait while the peer takes nothing. */
    public Duration writeTimeout() {
        return writeTimeout;
    }

    /** Returns how long a close may take to deliver what was written. */
    public Duration closeTimeout() {
        return options.closeTimeout();
    }

    /** Returns how often a socket checks that its peer is there. */
    public Duration keepAlive() {
        return options.keepAlive();
    }

    /** Returns how many connections a listening socket completes before they are accepted. */
    public int backlog() {
        return backlog;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SocketSpec spec
                && options.equals(spec.options)
                && backlog == spec.backlog
                && readTimeout.equals(spec.readTimeout)
                && writeTimeout.equals(spec.writeTimeout);
    }

    @Override
    public int hashCode() {
        return Objects.hash(options, backlog, readTimeout, writeTimeout);
    }

    @Override
    public String toString() {
        return "SocketSpec[receiveBufferBytes=" + receiveBufferBytes() + ", sendBufferBytes=" + sendBufferBytes()
                + ", connectTimeout=" + connectTimeout() + ", readTimeout=" + readTimeout + ", writeTimeout="
                + writeTimeout + ", closeTimeout=" + closeTimeout() + ", keepAlive="
                + keepAlive() + ", backlog=" + backlog + "]";
    }

    /** Builds a {@link SocketSpec}, and checks each value at once. For one thread at a time. */
    public static final class Builder {
        private int receiveBufferBytes;
        private int sendBufferBytes;
        private Duration connectTimeout;
        private Duration readTimeout = Duration.ZERO;
        private Duration writeTimeout = Duration.ZERO;
        private Duration closeTimeout;
        private Duration keepAlive;
        private int backlog;

        private Builder(StreamOptions options, int backlog) {
            receiveBufferBytes = options.receiveBytes();
            sendBufferBytes = options.sendBytes();
            connectTimeout = options.connectTimeout();
            closeTimeout = options.closeTimeout();
            keepAlive = options.keepAlive();
            this.backlog = backlog;
        }

        /**
         * Sets the size of the pinned buffer that the peer writes into, from 4 KiB to 512 MiB ({@code SO_RCVBUF}). The
         * peer can always write half of that ahead of the reader. Zero, the default, means 512 KiB, or as little as 16 KiB
         * if no more fits the locked-memory limit.
         */
        public Builder receiveBufferBytes(int bytes) {
            receiveBufferBytes = StreamOptions.requireRing("receiveBufferBytes", bytes);
            return this;
        }

        /**
         * Sets the size of the pinned buffer that writes are copied into, from 4 KiB to 512 MiB ({@code SO_SNDBUF}). Zero,
         * the default, means 256 KiB, or as little as 8 KiB if no more fits the locked-memory limit.
         */
        public Builder sendBufferBytes(int bytes) {
            sendBufferBytes = StreamOptions.requireRing("sendBufferBytes", bytes);
            return this;
        }

        /** Sets how long a handshake may take, on either side. The default is 30 seconds. */
        public Builder connectTimeout(Duration timeout) {
            connectTimeout = StreamOptions.requireTimeout("connectTimeout", timeout);
            return this;
        }

        /** Sets a new socket's {@link RdmaSocket#readTimeout(Duration)}. The default is never. */
        public Builder readTimeout(Duration timeout) {
            readTimeout = StreamOptions.requireTimeout("readTimeout", timeout);
            return this;
        }

        /** Sets a new socket's {@link RdmaSocket#writeTimeout(Duration)}. The default is never. */
        public Builder writeTimeout(Duration timeout) {
            writeTimeout = StreamOptions.requireTimeout("writeTimeout", timeout);
            return this;
        }

        /** Sets how long a close may take to deliver what was written, before it aborts. The default is 30 seconds. */
        public Builder closeTimeout(Duration timeout) {
            closeTimeout = StreamOptions.requireTimeout("closeTimeout", timeout);
            return this;
        }

        /**
         * Sets how often to check that the peer's device still answers ({@code SO_KEEPALIVE}). The default is never, so a
         * socket that only reads does not notice that the peer's machine has vanished.
         */
        public Builder keepAlive(Duration interval) {
            keepAlive = StreamOptions.requireTimeout("keepAlive", interval);
            return this;
        }

        /**
         * Sets how many connections a listening socket completes before they are accepted. Each pins its buffers. Later
         * peers wait in their connect. The default is 50.
         */
        public Builder backlog(int connections) {
            backlog = Require.range("backlog", connections, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Returns the settings. */
        public SocketSpec build() {
            return new SocketSpec(
                    new StreamOptions(receiveBufferBytes, sendBufferBytes, connectTimeout, closeTimeout, keepAlive),
                    backlog,
                    readTimeout,
                    writeTimeout);
        }
    }
}
