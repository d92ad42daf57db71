package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_LINK_LAYER_ETHERNET;
import static io.github.verbs4j.internal.abi.Abi.IBV_LINK_LAYER_INFINIBAND;
import static io.github.verbs4j.internal.abi.Abi.IBV_LINK_LAYER_UNSPECIFIED;

/** What a port is plugged into ({@code ibv_port_attr.link_layer}). */
public enum LinkLayer {
    /** Peers are addressed by LID, or by GID across subnets. */
    INFINIBAND(IBV_LINK_LAYER_INFINIBAND()),
    /** RoCE or iWARP. Peers are addressed by GID. */
    ETHERNET(IBV_LINK_LAYER_ETHERNET()),
    /** Reported by old InfiniBand drivers and by EFA. */
    UNSPECIFIED(IBV_LINK_LAYER_UNSPECIFIED()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    LinkLayer(int code) {
        this.code = code;
    }

    static LinkLayer of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
