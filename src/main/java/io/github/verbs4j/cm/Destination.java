package io.github.verbs4j.cm;

import io.github.verbs4j.internal.abi.rdma_ud_param;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.lang.foreign.MemorySegment;

/**
 * Where to send datagrams for a service or a multicast group ({@code struct rdma_ud_param}). Immutable.
 *
 * {@snippet :
 * request.to(pd.createAh(destination.address()), destination.queuePairNumber(), destination.qkey());
 * }
 */
public final class Destination {
    private final AddressVector address;
    private final int queuePairNumber;
    private final int qkey;
    private final byte[] privateData;

    Destination(MemorySegment param, byte[] privateData) {
        address = VerbsAccess.INSTANCE.readAddress(rdma_ud_param.ah_attr(param));
        queuePairNumber = rdma_ud_param.qp_num(param);
        qkey = rdma_ud_param.qkey(param);
        this.privateData = privateData;
    }

    /** Returns the address to make a handle from. */
    public AddressVector address() {
        return address;
    }

    /** Returns the service's queue pair number, or {@link QueuePair#MULTICAST_NUMBER}. */
    public int queuePairNumber() {
        return queuePairNumber;
    }

    /** Returns the Q_Key that datagrams must carry. */
    public int qkey() {
        return qkey;
    }

    /** Returns a copy of the bytes that the service answered with, padded with zeros; none for a group. */
    public byte[] privateData() {
        return privateData.clone();
    }

    @Override
    public String toString() {
        return "Destination[QP " + queuePairNumber + ", qkey 0x" + Integer.toHexString(qkey) + ", " + address + "]";
    }
}
