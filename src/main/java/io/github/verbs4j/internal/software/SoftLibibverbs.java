package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_FORK_UNNEEDED;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.github.verbs4j.internal.abi.ibv_async_event;
import io.github.verbs4j.internal.abi.ibv_cq;
import io.github.verbs4j.internal.abi.ibv_cq_init_attr_ex;
import io.github.verbs4j.internal.abi.ibv_device;
import io.github.verbs4j.internal.abi.ibv_gid_entry;
import io.github.verbs4j.internal.abi.ibv_modify_cq_attr;
import io.github.verbs4j.internal.abi.ibv_qp_open_attr;
import io.github.verbs4j.internal.abi.ibv_srq;
import io.github.verbs4j.internal.abi.ibv_srq_init_attr;
import io.github.verbs4j.internal.abi.ibv_srq_init_attr_ex;
import io.github.verbs4j.internal.abi.ibv_values_ex;
import io.github.verbs4j.internal.abi.timespec;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.calls.LockedLibibverbs;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;
import java.util.function.Supplier;

/** libibverbs and a provider, off the data path. Each method finds the objects behind its pointers and asks them. */
final class SoftLibibverbs implements Libibverbs {
    private final DeviceState device;

    private SoftLibibverbs(DeviceState device) {
        this.device = device;
    }

    static Libibverbs locked(DeviceState device, Function<CallFailure, RuntimeException> errors) {
        return new LockedLibibverbs(new SoftLibibverbs(device), new DeviceGate(device.faults), errors);
    }

    @Override
    public MemorySegment getDeviceList(MemorySegment numDevices) {
        return DeviceState.listOfOne(Memory.at(device.ibvDevice.list()), numDevices);
    }

    @Override
    public void freeDeviceList(MemorySegment list) {}

    @Override
    public MemorySegment getDeviceName(MemorySegment listed) {
        return ibv_device.name(listed);
    }

    @Override
    public long getDeviceGuid(MemorySegment listed) {
        return Long.reverseBytes(DeviceState.GUID);
    }

    @Override
    public int getDeviceIndex(MemorySegment listed) {
        return -1;
    }

    @Override
    public MemorySegment openDevice(MemorySegment listed) {
        return made(() -> new SoftContext(device));
    }

    @Override
    public void closeDevice(MemorySegment context) {
        context(context).destroy();
    }

    @Override
    public boolean getAsyncEvent(MemorySegment context, MemorySegment event) {
        return context(context).fetchEvent(event);
    }

    @Override
    public void ackAsyncEvent(MemorySegment event) {
        // An event of a port has the port's number here, which is the address of no object.
        SoftObject subject = ObjectTable.withAddress(
                ibv_async_event.element.qp(ibv_async_event.element(event)).address());
        if (subject != null) {
            subject.acknowledge(1);
        }
    }

    @Override
    public void queryDevice(MemorySegment context, MemorySegment attr) {
        DeviceState.describe(attr);
    }

    @Override
    public void queryDeviceEx(MemorySegment context, MemorySegment input, MemorySegment attr, long attrSize) {
        DeviceState.describeExtended(attr);
    }

    @Override
    public void queryPortEx(MemorySegment context, byte portNum, MemorySegment attr, long attrSize) {
        Port port = Port.numbered(portNum);
        port.describe(attr, device.faults.isActive(port), device.maxMessageBytes);
    }

    @Override
    public void queryGidEx(
            MemorySegment context, int portNum, int index, MemorySegment entry, int flags, long entrySize) {
        Port.numbered(portNum).describeGid(index, entry);
    }

    @Override
    public long queryGidTable(
            MemorySegment context, MemorySegment entries, long maxEntries, int flags, long entrySize) {
        long count = 0;
        for (Port port : Port.values()) {
            for (int index = 0; index < port.gidCount(); index++) {
                ErrnoException.unlessValid(count < maxEntries);
                port.describeGid(index, ibv_gid_entry.asSlice(entries, count++));
            }
        }
        return count;
    }

    @Override
    public void queryPkey(MemorySegment context, byte portNum, int index, MemorySegment pkey) {
        ErrnoException.unlessValid(index == 0);
        pkey.set(JAVA_SHORT, 0, Port.DEFAULT_PKEY);
    }

    @Override
    public int getPkeyIndex(MemorySegment context, byte portNum, short pkey) {
        return pkey == Port.DEFAULT_PKEY ? 0 : -1;
    }

    @Override
    public void queryRtValuesEx(MemorySegment context, MemorySegment values) {
        timespec.tv_nsec(ibv_values_ex.raw_clock(values), System.nanoTime());
    }

    @Override
    public void forkInit() {}

    @Override
    public int isForkInitialized() {
        return IBV_FORK_UNNEEDED();
    }

    @Override
    public MemorySegment allocPd(MemorySegment context) {
        return made(() -> new SoftPd(context(context)));
    }

    @Override
    public void deallocPd(MemorySegment pd) {
        domain(pd).destroy();
    }

    @Override
    public MemorySegment regMrIova2(MemorySegment pd, MemorySegment addr, long length, long iova, int access) {
        return made(() -> SoftMr.register(domain(pd), addr.address(), length, iova, access));
    }

    @Override
    public MemorySegment regDmabufMr(MemorySegment pd, long offset, long length, long iova, int fd, int access) {
        return made(() -> SoftMr.registerDescriptor(domain(pd), offset, length, iova, fd, access));
    }

    @Override
    public MemorySegment allocNullMr(MemorySegment pd) {
        return made(() -> SoftMr.withoutMemory(domain(pd)));
    }

    @Override
    public void reregMr(MemorySegment mr, int flags, MemorySegment pd, MemorySegment addr, long length, int access) {
        ObjectTable.at(mr, SoftMr.class).reregister(flags, pd, addr.address(), length, access);
    }

    @Override
    public void adviseMr(MemorySegment pd, int advice, int flags, MemorySegment sgList, int numSges) {
        SoftMr.checkAdvice(domain(pd), sgList);
    }

    @Override
    public void deregMr(MemorySegment mr) {
        ObjectTable.at(mr, SoftMr.class).destroy();
    }

    @Override
    public MemorySegment allocMw(MemorySegment pd, int type) {
        return made(() -> new SoftMw(domain(pd), type));
    }

    @Override
    public void bindMw(MemorySegment qp, MemorySegment mw, MemorySegment mwBind) {
        queuePair(qp).sends.bindType1(ObjectTable.at(mw, SoftMw.class), mwBind);
    }

    @Override
    public void deallocMw(MemorySegment mw) {
        ObjectTable.at(mw, SoftMw.class).destroy();
    }

    @Override
    public MemorySegment createCompChannel(MemorySegment context) {
        return made(() -> new SoftChannel(context(context), new EventQueue<>()));
    }

    @Override
    public boolean getCqEvent(MemorySegment channel, MemorySegment cq, MemorySegment cqContext) {
        SoftCq notified = ObjectTable.at(channel, SoftChannel.class).events.poll();
        if (notified != null) {
            cqContext.set(JAVA_LONG, 0, Memory.getLong(notified.address, ibv_cq.cq_context$offset()));
            cq.set(ADDRESS, 0, notified.struct);
            // Last, since nobody would acknowledge an event whose fetch had failed.
            notified.unacknowledged++;
        }
        return notified != null;
    }

    @Override
    public void ackCqEvents(MemorySegment cq, int nevents) {
        completions(cq).acknowledge(nevents);
    }

    @Override
    public void destroyCompChannel(MemorySegment channel) {
        ObjectTable.at(channel, SoftChannel.class).destroy();
    }

    @Override
    public MemorySegment createCq(
            MemorySegment context, int cqe, MemorySegment cqContext, MemorySegment channel, int compVector) {
        MemorySegment cq = made(() -> SoftCq.create(context(context), cqe, channel.address(), compVector, false));
        ibv_cq.cq_context(cq, cqContext);
        return cq;
    }

    @Override
    public MemorySegment createCqEx(MemorySegment context, MemorySegment attr) {
        long channel = ibv_cq_init_attr_ex.channel(attr).address();
        int vector = ibv_cq_init_attr_ex.comp_vector(attr);
        MemorySegment cq =
                made(() -> SoftCq.create(context(context), ibv_cq_init_attr_ex.cqe(attr), channel, vector, true));
        ibv_cq.cq_context(cq, ibv_cq_init_attr_ex.cq_context(attr));
        return cq;
    }

    @Override
    public void resizeCq(MemorySegment cq, int cqe) {
        completions(cq).resize(cqe);
    }

    @Override
    public void modifyCq(MemorySegment cq, MemorySegment attr) {
        completions(cq).moderate(ibv_modify_cq_attr.moderate(attr));
    }

    @Override
    public void destroyCq(MemorySegment cq) {
        completions(cq).destroy();
    }

    @Override
    public MemorySegment createSrq(MemorySegment pd, MemorySegment attr) {
        MemorySegment srq = made(() -> SoftSrq.create(domain(pd), ibv_srq_init_attr.attr(attr)));
        ibv_srq.srq_context(srq, ibv_srq_init_attr.srq_context(attr));
        return srq;
    }

    @Override
    public MemorySegment createSrqEx(MemorySegment context, MemorySegment attr) {
        MemorySegment srq = made(() -> SoftSrq.createXrc(attr));
        ibv_srq.srq_context(srq, ibv_srq_init_attr_ex.srq_context(attr));
        return srq;
    }

    @Override
    public void modifySrq(MemorySegment srq, MemorySegment attr, int attrMask) {
        sharedReceives(srq).modify(attr, attrMask);
    }

    @Override
    public void querySrq(MemorySegment srq, MemorySegment attr) {
        sharedReceives(srq).query(attr);
    }

    @Override
    public void getSrqNum(MemorySegment srq, MemorySegment srqNum) {
        srqNum.set(JAVA_INT, 0, sharedReceives(srq).handle);
    }

    @Override
    public void destroySrq(MemorySegment srq) {
        sharedReceives(srq).destroy();
    }

    @Override
    public MemorySegment openXrcd(MemorySegment context, MemorySegment attr) {
        return made(() -> SoftXrcd.open(context(context), attr));
    }

    @Override
    public void closeXrcd(MemorySegment xrcd) {
        ObjectTable.at(xrcd, SoftXrcd.class).destroy();
    }

    @Override
    public MemorySegment createQp(MemorySegment pd, MemorySegment attr) {
        return made(() -> SoftQp.create(domain(pd), attr, 0));
    }

    @Override
    public MemorySegment createQpEx(MemorySegment context, MemorySegment attr) {
        return made(() -> SoftQp.createExtended(attr));
    }

    @Override
    public MemorySegment openQp(MemorySegment context, MemorySegment attr) {
        SoftXrcd domain = ObjectTable.at(ibv_qp_open_attr.xrcd(attr), SoftXrcd.class);
        return made(() -> domain.openTarget(ibv_qp_open_attr.qp_num(attr), ibv_qp_open_attr.qp_context(attr)));
    }

    @Override
    public MemorySegment qpToQpEx(MemorySegment qp) {
        return Memory.at(queuePair(qp).asExtended());
    }

    @Override
    public void modifyQp(MemorySegment qp, MemorySegment attr, int attrMask) {
        queuePair(qp).modify(attr, attrMask);
    }

    @Override
    public void queryQp(MemorySegment qp, MemorySegment attr, int attrMask, MemorySegment initAttr) {
        queuePair(qp).query(attr, initAttr);
    }

    /** A bulk copy may store its bytes in any order. */
    @Override
    public int queryQpDataInOrder(MemorySegment qp, int op, int flags) {
        return 0;
    }

    @Override
    public void attachMcast(MemorySegment qp, MemorySegment gid, short lid) {
        Datagrams.attach(queuePair(qp), gid);
    }

    @Override
    public void detachMcast(MemorySegment qp, MemorySegment gid, short lid) {
        ErrnoException.unlessValid(Datagrams.detach(queuePair(qp), gid));
    }

    @Override
    public void destroyQp(MemorySegment qp) {
        ObjectTable.at(qp, SoftObject.class).destroy();
    }

    @Override
    public MemorySegment createAh(MemorySegment pd, MemorySegment attr) {
        return made(() -> new SoftAh(domain(pd), new Route(attr)));
    }

    @Override
    public void initAhFromWc(
            MemorySegment context, byte portNum, MemorySegment wc, MemorySegment grh, MemorySegment attr) {
        Route.reverse(Port.numbered(portNum), wc, grh, attr);
    }

    @Override
    public void destroyAh(MemorySegment ah) {
        ObjectTable.at(ah, SoftAh.class).destroy();
    }

    private static MemorySegment made(Supplier<SoftObject> constructor) {
        return SoftObject.make(constructor).struct;
    }

    private static SoftContext context(MemorySegment context) {
        return ObjectTable.at(context, SoftContext.class);
    }

    private static SoftPd domain(MemorySegment pd) {
        return ObjectTable.at(pd, SoftPd.class);
    }

    private static SoftCq completions(MemorySegment cq) {
        return ObjectTable.at(cq, SoftCq.class);
    }

    private static SoftSrq sharedReceives(MemorySegment srq) {
        return ObjectTable.at(srq, SoftSrq.class);
    }

    private static SoftQp queuePair(MemorySegment qp) {
        return SoftQp.at(qp.address());
    }
}
