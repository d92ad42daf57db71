package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_DST_IPV4;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_DST_IPV6;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_DST_PORT_TCP;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_DST_PORT_UDP;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_SRC_IPV4;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_SRC_IPV6;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_SRC_PORT_TCP;
import static io.github.verbs4j.internal.abi.Abi.IBV_RX_HASH_SRC_PORT_UDP;

/** A header field from which receive-side scaling chooses a frame's queue ({@code enum ibv_rx_hash_fields}). */
public enum HashField {
    /** The IPv4 source address. */
    SOURCE_IPV4(IBV_RX_HASH_SRC_IPV4()),
    /** The IPv4 destination address. */
    DESTINATION_IPV4(IBV_RX_HASH_DST_IPV4()),
    /** The IPv6 source address. */
    SOURCE_IPV6(IBV_RX_HASH_SRC_IPV6()),
    /** The IPv6 destination address. */
    DESTINATION_IPV6(IBV_RX_HASH_DST_IPV6()),
    /** The TCP source port. */
    SOURCE_TCP_PORT(IBV_RX_HASH_SRC_PORT_TCP()),
    /** The TCP destination port. */
    DESTINATION_TCP_PORT(IBV_RX_HASH_DST_PORT_TCP()),
    /** The UDP source port. */
    SOURCE_UDP_PORT(IBV_RX_HASH_SRC_PORT_UDP()),
    /** The UDP destination port. */
    DESTINATION_UDP_PORT(IBV_RX_HASH_DST_PORT_UDP());

    final int bit;

    HashField(int bit) {
        this.bit = bit;
    }
}
