package io.github.verbs4j.cm;

import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_IB;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_IPOIB;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_TCP;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_UDP;

import io.github.verbs4j.verbs.QueuePairType;

/** The set of ports that an id takes its own from, which also decides its transport ({@code enum rdma_port_space}). */
public enum PortSpace {
    /** Reliable connections. The ports are not TCP's own, except on iWARP. */
    TCP(RDMA_PS_TCP(), QueuePairType.RC),
    /** Datagram services and multicast. */
    UDP(RDMA_PS_UDP(), QueuePairType.UD),
    /** InfiniBand's own services: reliable connections, and XRC through {@link CmId#createXrc}. */
    IB(RDMA_PS_IB(), QueuePairType.RC),
    /** Datagrams that share multicast groups with IP over InfiniBand. It needs an InfiniBand port. */
    IPOIB(RDMA_PS_IPOIB(), QueuePairType.UD);

    final int code;
    final QueuePairType type;

    PortSpace(int code, QueuePairType type) {
        this.code = code;
        this.type = type;
    }
}
