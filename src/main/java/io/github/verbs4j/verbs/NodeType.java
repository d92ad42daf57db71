package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_CA;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_RNIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_ROUTER;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_SWITCH;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_UNSPECIFIED;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_USNIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_USNIC_UDP;

/** The role of a device in its network ({@code enum ibv_node_type}). */
public enum NodeType {
    /** An InfiniBand or RoCE adapter. */
    CHANNEL_ADAPTER(IBV_NODE_CA()),
    /** An InfiniBand switch. */
    SWITCH(IBV_NODE_SWITCH()),
    /** An InfiniBand router. */
    ROUTER(IBV_NODE_ROUTER()),
    /** An iWARP adapter. */
    IWARP_NIC(IBV_NODE_RNIC()),
    /** Cisco usNIC. */
    USNIC(IBV_NODE_USNIC()),
    /** Cisco usNIC over UDP. */
    USNIC_UDP(IBV_NODE_USNIC_UDP()),
    /** A vendor's own. */
    UNSPECIFIED(IBV_NODE_UNSPECIFIED()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    NodeType(int code) {
        this.code = code;
    }

    static NodeType of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
