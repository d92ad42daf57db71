package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_IB;
import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_IWARP;
import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_UNSPECIFIED;
import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_USNIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_USNIC_UDP;

/** The wire protocol family of a device ({@code enum ibv_transport_type}). */
public enum Transport {
    /** InfiniBand or RoCE; a port's {@link LinkLayer} tells which. */
    INFINIBAND(IBV_TRANSPORT_IB()),
    /** RDMA over TCP. */
    IWARP(IBV_TRANSPORT_IWARP()),
    /** Cisco usNIC. */
    USNIC(IBV_TRANSPORT_USNIC()),
    /** Cisco usNIC over UDP. */
    USNIC_UDP(IBV_TRANSPORT_USNIC_UDP()),
    /** A vendor's own, such as AWS EFA. */
    UNSPECIFIED(IBV_TRANSPORT_UNSPECIFIED()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    Transport(int code) {
        this.code = code;
    }

    static Transport of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
