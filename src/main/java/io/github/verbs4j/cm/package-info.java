// The package-private classes:
//   Ids: CmIdNode (state), IdCalls (the calls that advance it), Groups (multicast), Backlog, IdRegistry (per fabric).
//   Events: EventChannelNode, RawEvent.
//   The blocking style: Handshake, Waits. Checks and conversions: Addresses, PrivateData.

/**
 * Connections, datagram services and multicast by IP address and port: librdmacm.
 *
 * <p>Everything is done to a {@link io.github.verbs4j.cm.CmId}, in one of two styles. In the blocking style a server
 * takes a {@link io.github.verbs4j.cm.ConnectRequest} from a {@link io.github.verbs4j.cm.Listener}, a client starts
 * with a {@link io.github.verbs4j.cm.Connector}, and both end with a {@link io.github.verbs4j.cm.Connection}. In the
 * event style the id's own methods return at once, and their outcomes arrive on an
 * {@link io.github.verbs4j.cm.EventChannel}. The rules on lifetimes and errors of {@link io.github.verbs4j.verbs}
 * hold here too.
 */
@NullMarked
package io.github.verbs4j.cm;

import org.jspecify.annotations.NullMarked;
