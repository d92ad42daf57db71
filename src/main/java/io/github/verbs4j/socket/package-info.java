/**
 * Byte streams over RDMA, used as TCP sockets are. Start at {@link io.github.verbs4j.socket.RdmaServerSocket} and
 * {@link io.github.verbs4j.socket.RdmaSocket}.
 *
 * <p>The wire protocol is that of librdmacm's rsockets, so the peer can be a C program. It is not TCP. As in {@code
 * java.net}, and unlike in the other packages, a failure of the network or the device is an {@link java.io.IOException}.
 */
@NullMarked
package io.github.verbs4j.socket;

import org.jspecify.annotations.NullMarked;
