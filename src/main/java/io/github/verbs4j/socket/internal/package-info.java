/**
 * Byte streams on version 1 of librdmacm's rsockets protocol. Nothing here blocks, so the package {@code socket} and the
 * Netty channels can both stand on it.
 *
 * <ul>
 *   <li>{@code Stream} and {@code Acceptor} are the way in.
 *   <li>{@code StreamState} has a stream's lock, readiness and closing, {@code StreamConnection} its handshake, and
 *       {@code Link} its polling and posting.
 *   <li>{@code Protocol}, with {@code Inbound} and {@code Outbound}, is the flow control, and checks all that a peer
 *       says. It reaches the device only through {@code Wire}, so it can be fuzzed without one.
 *   <li>{@code StreamLoop} has the two threads that all streams of a fabric share.
 * </ul>
 */
@NullMarked
package io.github.verbs4j.socket.internal;

import org.jspecify.annotations.NullMarked;
