/**
 * Frames over TCP between processes. Nothing here knows of queue pairs or memory, and nothing blocks. Every call, in
 * either direction, is made under the lock that the {@code LinkEventLoop} was given.
 *
 * <p>{@code Frame} and {@code HandshakeParams} are the messages, and {@code FrameFormat} their bytes. A
 * {@code PeerLink} carries them: {@code SocketLink} implements it with a {@code FrameReader}, a {@code FrameWriter}
 * and a {@code Watchdog}. A {@code LinkAcceptor} accepts links.
 */
@NullMarked
package io.github.verbs4j.internal.software.wire;

import org.jspecify.annotations.NullMarked;
