package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RAW_PACKET;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_XRC_SEND;

/** The transport service of a queue pair ({@code enum ibv_qp_type}). */
public enum QueuePairType {
    /** Reliable connection: every operation, acknowledged and in order. */
    RC(IBV_QPT_RC()),
    /** Unreliable connection: sends and writes, which may be lost. */
    UC(IBV_QPT_UC()),
    /** Unreliable datagram: sends of one packet, to any peer. */
    UD(IBV_QPT_UD()),
    /** The sending end of an extended reliable connection. */
    XRC_SEND(IBV_QPT_XRC_SEND()),
    /** The receiving end of an extended reliable connection. */
    XRC_RECEIVE(IBV_QPT_XRC_RECV()),
    /**
     * EFA's scalable reliable datagram: sends, and on newer devices reads and writes, to any peer. Each is acknowledged,
     * but <b>they arrive and complete in any order</b>.
     */
    SRD(IBV_QPT_DRIVER()),
    /** Whole Ethernet frames, sent as they are given and received by flow rules. */
    RAW_PACKET(IBV_QPT_RAW_PACKET());

    final int code;

    QueuePairType(int code) {
        this.code = code;
    }

    /** Whether each request names its destination by an address handle. */
    boolean isDatagram() {
        return this == UD || this == SRD;
    }

    boolean hasPeer() {
        return !isDatagram() && this != RAW_PACKET;
    }
}
