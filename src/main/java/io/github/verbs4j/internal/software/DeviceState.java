package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_ATOMIC_GLOB;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_MGT_EXTENSIONS;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_WINDOW;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_MEM_WINDOW_TYPE_2B;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_RC_RNR_NAK_GEN;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_SRQ_RESIZE;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_XRC;
import static io.github.verbs4j.internal.abi.Abi.IBV_NODE_CA;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_READ;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_SEND;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_SRQ_RECV;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_IB;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.internal.abi.ibv_cq_moderation_caps;
import io.github.verbs4j.internal.abi.ibv_device;
import io.github.verbs4j.internal.abi.ibv_device_attr;
import io.github.verbs4j.internal.abi.ibv_device_attr_ex;
import io.github.verbs4j.internal.abi.ibv_odp_caps;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.software.remote.DatagramSender;
import io.github.verbs4j.internal.software.remote.RemotePeer;
import io.github.verbs4j.internal.software.remote.SrdRequester;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One fabric's device: its identity, its limits and what has been made on it. */
public final class DeviceState {
    static final int MAX_DEPTH = 1 << 15;
    static final int MAX_SGES = 16;
    static final int MAX_INLINE_BYTES = 256;
    static final int MAX_CQ_CAPACITY = 1 << 20;
    public static final int MAX_READS = 16;
    static final int COMPLETION_VECTORS = 2;
    static final long GUID = 0x0200_00FF_FE00_0001L;

    private static final int MAX_OBJECTS = 1 << 20;
    private static final int PAGE_BYTES = 4096;

    private static final String NAME = "soft0";

    final boolean strict;
    final long maxMessageBytes;
    final SoftDevice ibvDevice;
    public final DeviceFaults faults = new DeviceFaults(this);
    private final Map<Class<?>, Set<SoftObject>> objects = new LinkedHashMap<>();
    final boolean enforcesLockLimit = Boolean.getBoolean("verbs4j.software.memlock");
    private final SoftPortCounters ethernetCounters = new SoftPortCounters(Port.ETHERNET);
    private final SoftPortCounters infinibandCounters = new SoftPortCounters(Port.INFINIBAND);

    private long lockedBytes;
    private boolean exposedToC;
    private @Nullable SoftContext cmContext;

    /** An {@code ibv_device}, followed by the NULL-terminated list that holds it. */
    static final class SoftDevice extends SoftObject {
        SoftDevice(DeviceState device) {
            super(device, ibv_device.sizeof() + 2 * Long.BYTES);
            ibv_device.node_type(struct, IBV_NODE_CA());
            ibv_device.transport_type(struct, IBV_TRANSPORT_IB());
            ibv_device.name(struct).setString(0, NAME);
            Memory.putLong(list(), address);
        }

        long list() {
            return address + ibv_device.sizeof();
        }
    }

    DeviceState(boolean strict, long maxMessageBytes) {
        this.strict = strict;
        this.maxMessageBytes = maxMessageBytes;
        synchronized (ObjectTable.LOCK) {
            ibvDevice = new SoftDevice(this);
        }
    }

    /** The one place where the device names the {@code remote} package. A datagram queue pair has no peer's address. */
    static RemoteTransport openRemote(SoftQp queuePair, int peerAddress) {
        if (queuePair.isSrd()) {
            return new SrdRequester(queuePair);
        }
        return queuePair.type == IBV_QPT_UD() ? new DatagramSender(queuePair) : new RemotePeer(queuePair, peerAddress);
    }

    void add(SoftObject object) {
        objects.computeIfAbsent(object.getClass(), _ -> new LinkedHashSet<>()).add(object);
    }

    void remove(SoftObject object) {
        Set<SoftObject> kind = objects.get(object.getClass());
        if (kind != null) {
            kind.remove(object);
        }
    }

    /** This device's objects of a type, without those that are being destroyed. It visits no others. */
    <T extends SoftObject> List<T> objectsOf(Class<T> type) {
        return objects.entrySet().stream()
                .filter(kind -> type.isAssignableFrom(kind.getKey()))
                .flatMap(kind -> kind.getValue().stream())
                .filter(object -> !object.isRetired())
                .map(type::cast)
                .toList();
    }

    SoftPortCounters counters(Port port) {
        return port == Port.ETHERNET ? ethernetCounters : infinibandCounters;
    }

    void exposeToC() {
        if (!exposedToC) {
            exposedToC = true;
            objectsOf(SoftObject.class).forEach(Upcalls::fillSlots);
        }
    }

    void fillSlotsIfExposed(SoftObject created) {
        if (exposedToC) {
            Upcalls.fillSlots(created);
        }
    }

    /** Returns a list, and stores its length of one if the caller has given a place for that. */
    public static MemorySegment listOfOne(MemorySegment list, MemorySegment count) {
        if (count.address() != 0) {
            count.set(JAVA_INT, 0, 1);
        }
        return list;
    }

    Map<String, Integer> inventory() {
        Map<String, Integer> counts = new HashMap<>();
        objects.forEach((kind, all) -> counts.put(kind.getSimpleName(), all.size()));
        return Map.copyOf(counts);
    }

    /** The context that all ids share, as in librdmacm. It closes with the fabric. */
    public SoftContext cmContext() {
        if (cmContext == null) {
            cmContext = SoftObject.make(() -> new SoftContext(this));
        }
        return cmContext;
    }

    /** Counts pages as locked. Nothing is really pinned, so the limit applies only if a system property asks. */
    long lock(long address, long bytes) {
        long pages = (Math.ceilDiv(address + bytes, PAGE_BYTES) - address / PAGE_BYTES) * PAGE_BYTES;
        if (enforcesLockLimit) {
            long limit = Os.lockedMemoryLimit();
            ErrnoException.unless(limit != 0, Errno.EPERM);
            ErrnoException.unless(lockedBytes + pages <= limit, Errno.ENOMEM);
        }
        lockedBytes += pages;
        return pages;
    }

    void unlock(long bytes) {
        lockedBytes -= bytes;
    }

    void close() {
        if (cmContext != null) {
            SoftObject.attempt(cmContext::destroy);
        }
        ibvDevice.destroy();
    }

    static void describe(MemorySegment attributes) {
        attributes.asSlice(0, ibv_device_attr.sizeof()).fill((byte) 0);
        ibv_device_attr.fw_ver(attributes).setString(0, "software");
        ibv_device_attr.node_guid(attributes, Long.reverseBytes(GUID));
        ibv_device_attr.sys_image_guid(attributes, Long.reverseBytes(GUID));
        ibv_device_attr.max_mr_size(attributes, -1L);
        ibv_device_attr.page_size_cap(attributes, -PAGE_BYTES);
        ibv_device_attr.device_cap_flags(
                attributes,
                IBV_DEVICE_RC_RNR_NAK_GEN()
                        | IBV_DEVICE_SRQ_RESIZE()
                        | IBV_DEVICE_MEM_WINDOW()
                        | IBV_DEVICE_MEM_WINDOW_TYPE_2B()
                        | IBV_DEVICE_MEM_MGT_EXTENSIONS()
                        | IBV_DEVICE_XRC());
        ibv_device_attr.max_qp(attributes, MAX_OBJECTS);
        ibv_device_attr.max_cq(attributes, MAX_OBJECTS);
        ibv_device_attr.max_mr(attributes, MAX_OBJECTS);
        ibv_device_attr.max_mw(attributes, MAX_OBJECTS);
        ibv_device_attr.max_pd(attributes, MAX_OBJECTS);
        ibv_device_attr.max_ah(attributes, MAX_OBJECTS);
        ibv_device_attr.max_srq(attributes, MAX_OBJECTS);
        ibv_device_attr.max_mcast_grp(attributes, MAX_OBJECTS);
        ibv_device_attr.max_mcast_qp_attach(attributes, MAX_OBJECTS);
        ibv_device_attr.max_qp_wr(attributes, MAX_DEPTH);
        ibv_device_attr.max_srq_wr(attributes, MAX_DEPTH);
        ibv_device_attr.max_sge(attributes, MAX_SGES);
        ibv_device_attr.max_sge_rd(attributes, MAX_SGES);
        ibv_device_attr.max_srq_sge(attributes, MAX_SGES);
        ibv_device_attr.max_cqe(attributes, MAX_CQ_CAPACITY);
        ibv_device_attr.max_qp_rd_atom(attributes, MAX_READS);
        ibv_device_attr.max_qp_init_rd_atom(attributes, MAX_READS);
        ibv_device_attr.atomic_cap(attributes, IBV_ATOMIC_GLOB());
        ibv_device_attr.max_pkeys(attributes, (short) 1);
        ibv_device_attr.phys_port_cnt(attributes, (byte) Port.values().length);
    }

    static void describeExtended(MemorySegment attributes) {
        attributes.asSlice(0, ibv_device_attr_ex.sizeof()).fill((byte) 0);
        describe(ibv_device_attr_ex.orig_attr(attributes));
        // The clock is System.nanoTime().
        ibv_device_attr_ex.completion_timestamp_mask(attributes, -1L);
        ibv_device_attr_ex.hca_core_clock(attributes, 1_000_000);
        ibv_cq_moderation_caps.max_cq_count(ibv_device_attr_ex.cq_mod_caps(attributes), (short) 0xFFFF);
        ibv_cq_moderation_caps.max_cq_period(ibv_device_attr_ex.cq_mod_caps(attributes), (short) 0xFFFF);
        // The processor does the copying, so any page is faulted in on demand.
        MemorySegment paging = ibv_device_attr_ex.odp_caps(attributes);
        int datagrams = IBV_ODP_SUPPORT_SEND() | IBV_ODP_SUPPORT_RECV() | IBV_ODP_SUPPORT_SRQ_RECV();
        int everything = datagrams | IBV_ODP_SUPPORT_WRITE() | IBV_ODP_SUPPORT_READ() | IBV_ODP_SUPPORT_ATOMIC();
        ibv_odp_caps.general_caps(paging, IBV_ODP_SUPPORT());
        ibv_odp_caps.per_transport_caps.rc_odp_caps(ibv_odp_caps.per_transport_caps(paging), everything);
        ibv_odp_caps.per_transport_caps.uc_odp_caps(
                ibv_odp_caps.per_transport_caps(paging),
                IBV_ODP_SUPPORT_SEND() | IBV_ODP_SUPPORT_RECV() | IBV_ODP_SUPPORT_WRITE());
        ibv_odp_caps.per_transport_caps.ud_odp_caps(ibv_odp_caps.per_transport_caps(paging), datagrams);
        ibv_device_attr_ex.xrc_odp_caps(attributes, everything);
    }
}
