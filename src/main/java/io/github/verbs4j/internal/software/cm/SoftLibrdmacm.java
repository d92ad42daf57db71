package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RC;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.RAI_PASSIVE;
import static io.github.verbs4j.internal.abi.Abi.RDMA_MC_JOIN_FLAG_FULLMEMBER;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_IPOIB;
import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_UDP;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.internal.abi.rdma_addrinfo;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.abi.rdma_cm_join_mc_attr_ex;
import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.internal.software.DeviceState;
import io.github.verbs4j.internal.software.ErrnoException;
import io.github.verbs4j.internal.software.EventQueue;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.SoftPd;
import io.github.verbs4j.internal.software.SoftQp;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;

/** librdmacm. Each method finds the objects behind its pointers and asks them. */
public final class SoftLibrdmacm implements Librdmacm {
    private final DeviceState device;

    public SoftLibrdmacm(DeviceState device) {
        this.device = device;
    }

    @Override
    public MemorySegment getDevices(MemorySegment numDevices) {
        return DeviceState.listOfOne(device.cmContext().list, numDevices);
    }

    @Override
    public void freeDevices(MemorySegment list) {}

    @Override
    public MemorySegment createEventChannel() {
        return SoftObject.make(() -> new SoftEventChannel(device, new EventQueue<>())).struct;
    }

    @Override
    public void destroyEventChannel(MemorySegment channel) {
        channel(channel).destroy();
    }

    @Override
    public boolean getCmEvent(MemorySegment channel, MemorySegment event) {
        return channel(channel).fetch(event);
    }

    @Override
    public int ackCmEvent(MemorySegment event) {
        ObjectTable.at(event, SoftEventChannel.Fetched.class).destroy();
        return 0;
    }

    @Override
    public void createId(MemorySegment channel, MemorySegment id, MemorySegment context, int ps) {
        SoftEventChannel events = channel(channel);
        SoftId created = SoftObject.make(() -> {
            SoftId made =
                    new SoftId(device, ps, ps == RDMA_PS_UDP() || ps == RDMA_PS_IPOIB() ? IBV_QPT_UD() : IBV_QPT_RC());
            made.migrate(events);
            return made;
        });
        rdma_cm_id.context(created.struct, context);
        id.set(ADDRESS, 0, created.struct);
    }

    /** Makes passive endpoints only, which is all that verbs4j asks for. */
    @Override
    public void createEp(MemorySegment id, MemorySegment res, MemorySegment pd, MemorySegment attr) {
        ErrnoException.unless(rdma_addrinfo.ai_flags(res) == RAI_PASSIVE(), Errno.EOPNOTSUPP);
        SoftId created = new SoftId(device, rdma_addrinfo.ai_port_space(res), rdma_addrinfo.ai_qp_type(res));
        try {
            created.bind(address(rdma_addrinfo.ai_src_addr(res)));
        } catch (RuntimeException e) {
            created.destroy();
            throw e;
        }
        id.set(ADDRESS, 0, created.struct);
    }

    @Override
    public void destroyId(MemorySegment id) {
        id(id).destroy();
    }

    @Override
    public void migrateId(MemorySegment id, MemorySegment channel) {
        id(id).migrate(channel(channel));
    }

    @Override
    public void setOption(MemorySegment id, int level, int optname, MemorySegment optval, long optlen) {
        id(id).setOption(optname, optval, optlen);
    }

    @Override
    public void bindAddr(MemorySegment id, MemorySegment addr) {
        id(id).bind(address(addr));
    }

    @Override
    public void listen(MemorySegment id, int backlog) {
        id(id).listen();
    }

    @Override
    public void resolveAddr(MemorySegment id, MemorySegment srcAddr, MemorySegment dstAddr, int timeoutMs) {
        id(id).resolveAddress(address(dstAddr));
    }

    @Override
    public void resolveRoute(MemorySegment id, int timeoutMs) {
        id(id).resolveRoute();
    }

    @Override
    public void createQp(MemorySegment id, MemorySegment pd, MemorySegment attr) {
        id(id).adoptQueuePair(() -> SoftQp.create(ObjectTable.at(pd, SoftPd.class), attr, 0));
    }

    @Override
    public void createQpEx(MemorySegment id, MemorySegment attr) {
        id(id).adoptQueuePair(() -> SoftQp.createExtended(attr));
    }

    @Override
    public void destroyQp(MemorySegment id) {
        id(id).destroyQueuePair();
    }

    @Override
    public void initQpAttr(MemorySegment id, MemorySegment attr, MemorySegment attrMask) {
        attrMask.set(JAVA_INT, 0, id(id).handshake.describe(attr));
    }

    @Override
    public void connect(MemorySegment id, MemorySegment param) {
        id(id).handshake.connect(param);
    }

    @Override
    public void accept(MemorySegment id, MemorySegment param) {
        id(id).handshake.accept(param);
    }

    @Override
    public void reject(MemorySegment id, MemorySegment privateData, byte privateDataLen) {
        id(id).handshake.reject(false, privateData.address(), Byte.toUnsignedInt(privateDataLen));
    }

    @Override
    public void rejectEce(MemorySegment id, MemorySegment privateData, byte privateDataLen) {
        id(id).handshake.reject(true, privateData.address(), Byte.toUnsignedInt(privateDataLen));
    }

    @Override
    public void establish(MemorySegment id) {
        id(id).handshake.establish();
    }

    @Override
    public void notify(MemorySegment id, int event) {
        id(id).handshake.notifyEstablished();
    }

    @Override
    public void disconnect(MemorySegment id) {
        id(id).handshake.disconnect();
    }

    @Override
    public void setLocalEce(MemorySegment id, MemorySegment ece) {
        id(id).handshake.localEce.copyFrom(ece);
    }

    @Override
    public void getRemoteEce(MemorySegment id, MemorySegment ece) {
        ece.copyFrom(id(id).handshake.remoteEce);
    }

    @Override
    public void joinMulticastEx(MemorySegment id, MemorySegment attr, MemorySegment context) {
        boolean receives = rdma_cm_join_mc_attr_ex.join_flags(attr) == RDMA_MC_JOIN_FLAG_FULLMEMBER();
        id(id).join(address(rdma_cm_join_mc_attr_ex.addr(attr)).getAddress(), receives, context.address());
    }

    @Override
    public void leaveMulticast(MemorySegment id, MemorySegment addr) {
        id(id).leave(address(addr).getAddress());
    }

    private static SoftId id(MemorySegment id) {
        return ObjectTable.at(id, SoftId.class);
    }

    private static SoftEventChannel channel(MemorySegment channel) {
        return ObjectTable.at(channel, SoftEventChannel.class);
    }

    private static InetSocketAddress address(MemorySegment struct) {
        InetSocketAddress address = SocketAddresses.read(struct);
        if (address == null) {
            throw new ErrnoException(Errno.EAFNOSUPPORT);
        }
        return address;
    }
}
