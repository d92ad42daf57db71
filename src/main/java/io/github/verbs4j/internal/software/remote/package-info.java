/**
 * The data path between processes. A connected queue pair has a {@code RemotePeer}, made of a {@code RemoteRequester}
 * and a {@code RemoteResponder}; a UD queue pair has a {@code DatagramSender}, and an SRD one an {@code SrdRequester}.
 * Traffic that bypasses the connection manager comes in by a {@code PortListener}, to an {@code InboundLinkHandler}.
 */
@NullMarked
package io.github.verbs4j.internal.software.remote;

import org.jspecify.annotations.NullMarked;
