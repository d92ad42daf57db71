// The channels adapt socket.internal to Netty, and use only what both Netty 4.1 and 4.2 have. The package-private
// classes:
//   ChannelSettings, ServerChannelSettings   the channels' options, each listed in an OptionTable
//   InboundPath, OutboundPath                a connected channel's read loop and write loop
//   DrainingClose                            its close, which waits until what was written is delivered
//   LoopSignal, LoopShutdownWatch            what tells a channel of its stream's readiness, and of its event loop's
// end

/**
 * Netty channels over RDMA: {@link io.github.verbs4j.netty.RdmaSocketChannel} and
 * {@link io.github.verbs4j.netty.RdmaServerSocketChannel}. To use them, add {@code io.netty:netty-transport} 4.1 or 4.2 to
 * your own dependencies.
 */
@NullMarked
package io.github.verbs4j.netty;

import org.jspecify.annotations.NullMarked;
