package io.github.verbs4j.socket.internal;

import io.github.verbs4j.internal.util.Require;
import java.time.Duration;

/**
 * The settings of a stream. A duration of zero means never.
 *
 * @param receiveBytes the receive ring's size, or zero for the default, which shrinks to fit the locked-memory limit
 * @param sendBytes the same for the send ring
 * @param connectTimeout how long the handshake may take
 * @param closeTimeout how long a close may take to deliver what was written
 * @param keepAlive how often to check that the peer is there
 */
public record StreamOptions(
        int receiveBytes, int sendBytes, Duration connectTimeout, Duration closeTimeout, Duration keepAlive) {
    public static final int MIN_RING_BYTES = 4 << 10;

    /** A message can announce less than 512 MiB, so a half must be smaller than that. */
    public static final int MAX_RING_BYTES = 512 << 20;

    public static final StreamOptions DEFAULTS =
            new StreamOptions(0, 0, Duration.ofSeconds(30), Duration.ofSeconds(30), Duration.ZERO);

    public StreamOptions {
        requireRing("receiveBufferBytes", receiveBytes);
        requireRing("sendBufferBytes", sendBytes);
        requireTimeout("connectTimeout", connectTimeout);
        requireTimeout("closeTimeout", closeTimeout);
        requireTimeout("keepAlive", keepAlive);
    }

    public static int requireRing(String name, int bytes) {
        return bytes == 0 ? 0 : Require.range(name, bytes, MIN_RING_BYTES, MAX_RING_BYTES);
    }

    public static Duration requireTimeout(String name, Duration timeout) {
        if (timeout.isNegative()) {
            throw new IllegalArgumentException(name + " is " + timeout + ", but must be positive, or zero for none");
        }
        return timeout;
    }
}
