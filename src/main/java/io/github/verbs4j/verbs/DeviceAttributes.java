package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.EFADV_DEVICE_ATTR_CAPS_RDMA_READ;
import static io.github.verbs4j.internal.abi.Abi.EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE;
import static io.github.verbs4j.internal.abi.Abi.EFADV_DEVICE_ATTR_CAPS_RNR_RETRY;
import static io.github.verbs4j.internal.abi.Abi.IBV_DEVICE_RAW_IP_CSUM;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT;
import static io.github.verbs4j.internal.abi.Abi.IBV_ODP_SUPPORT_IMPLICIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_RAW_PACKET;
import static io.github.verbs4j.internal.abi.Abi.IBV_RAW_PACKET_CAP_CVLAN_STRIPPING;
import static io.github.verbs4j.internal.abi.Abi.IBV_RAW_PACKET_CAP_IP_CSUM;

import io.github.verbs4j.internal.abi.efadv_device_attr;
import io.github.verbs4j.internal.abi.ibv_cq_moderation_caps;
import io.github.verbs4j.internal.abi.ibv_device_attr;
import io.github.verbs4j.internal.abi.ibv_device_attr_ex;
import io.github.verbs4j.internal.abi.ibv_odp_caps;
import io.github.verbs4j.internal.abi.ibv_rss_caps;
import io.github.verbs4j.internal.abi.ibv_tso_caps;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;

/**
 * A device's identity and limits ({@code ibv_query_device_ex}). Where the provider has only
 * {@code ibv_query_device}, the extended values are zero. Immutable.
 */
public final class DeviceAttributes {
    private final MemorySegment extended;
    private final MemorySegment basic;

    /** An {@code efadv_device_attr}, all zero on a device without SRD. */
    private final MemorySegment efa;

    private final Set<DeviceCapability> capabilities;

    DeviceAttributes(MemorySegment struct, MemorySegment efaStruct) {
        efa = Memory.copyToHeap(efaStruct);
        extended = Memory.copyToHeap(struct);
        basic = ibv_device_attr_ex.orig_attr(extended);
        Set<DeviceCapability> found = EnumSet.allOf(DeviceCapability.class);
        found.removeIf(capability -> !isReported(capability));
        capabilities = Collections.unmodifiableSet(found);
    }

    private boolean isReported(DeviceCapability capability) {
        long flags = Integer.toUnsignedLong(ibv_device_attr.device_cap_flags(basic))
                | ibv_device_attr_ex.device_cap_flags_ex(extended);
        int raw = ibv_device_attr_ex.raw_packet_caps(extended);
        boolean checksums = (flags & IBV_DEVICE_RAW_IP_CSUM()) != 0 || (raw & IBV_RAW_PACKET_CAP_IP_CSUM()) != 0;
        return switch (capability) {
            case SRD -> maxSrdSendDepth() > 0;
            case SRD_READ -> (efadv_device_attr.device_caps(efa) & EFADV_DEVICE_ATTR_CAPS_RDMA_READ()) != 0;
            case SRD_WRITE -> (efadv_device_attr.device_caps(efa) & EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE()) != 0;
            // No flag stands for raw queue pairs themselves, so any feature of theirs does.
            case RAW_PACKET -> raw != 0 || checksums || maxTsoBytes() > 0 || maxRssQueues() > 0;
            case CHECKSUM_OFFLOAD -> checksums;
            case VLAN_STRIPPING -> (raw & IBV_RAW_PACKET_CAP_CVLAN_STRIPPING()) != 0;
            case TSO -> maxTsoBytes() > 0;
            case RSS -> maxRssQueues() > 0;
            case DEVICE_MEMORY -> maxDeviceMemoryBytes() > 0;
            case IMPLICIT_ON_DEMAND ->
                (ibv_odp_caps.general_caps(ibv_device_attr_ex.odp_caps(extended)) & IBV_ODP_SUPPORT_IMPLICIT()) != 0;
            default -> (flags & capability.bit) != 0;
        };
    }

    /** Returns the firmware version. */
    public String firmwareVersion() {
        return ibv_device_attr.fw_ver(basic).getString(0);
    }

    /** Returns the GUID of the device. */
    public long nodeGuid() {
        return Long.reverseBytes(ibv_device_attr.node_guid(basic));
    }

    /** Returns the GUID that the devices of one system share. */
    public long systemImageGuid() {
        return Long.reverseBytes(ibv_device_attr.sys_image_guid(basic));
    }

    /** Returns the vendor's IEEE identifier. */
    public int vendorId() {
        return ibv_device_attr.vendor_id(basic);
    }

    /** Returns the vendor's part number. */
    public int vendorPartId() {
        return ibv_device_attr.vendor_part_id(basic);
    }

    /** Returns the hardware version. */
    public int hardwareVersion() {
        return ibv_device_attr.hw_ver(basic);
    }

    /** Returns the number of ports, which count from 1. */
    public int portCount() {
        return Math.max(
                Byte.toUnsignedInt(ibv_device_attr.phys_port_cnt(basic)),
                ibv_device_attr_ex.phys_port_cnt_ex(extended));
    }

    /** Returns the optional features. */
    public Set<DeviceCapability> capabilities() {
        return capabilities;
    }

    boolean has(DeviceCapability capability) {
        return capabilities.contains(capability);
    }

    /** Returns the size limit of one memory region. */
    public long maxRegionBytes() {
        return ibv_device_attr.max_mr_size(basic) < 0 ? Long.MAX_VALUE : ibv_device_attr.max_mr_size(basic);
    }

    /** Returns the supported page sizes, one bit for each. */
    public long pageSizes() {
        return ibv_device_attr.page_size_cap(basic);
    }

    /** Returns the limit on protection domains. */
    public int maxProtectionDomains() {
        return ibv_device_attr.max_pd(basic);
    }

    /** Returns the limit on memory regions. */
    public int maxRegions() {
        return ibv_device_attr.max_mr(basic);
    }

    /** Returns the limit on memory windows. */
    public int maxWindows() {
        return ibv_device_attr.max_mw(basic);
    }

    /** Returns the limit on address handles. */
    public int maxAddressHandles() {
        return ibv_device_attr.max_ah(basic);
    }

    /** Returns the limit on queue pairs. */
    public int maxQueuePairs() {
        return ibv_device_attr.max_qp(basic);
    }

    /** Returns the limit on outstanding requests in one send or receive queue. */
    public int maxQueueDepth() {
        return ibv_device_attr.max_qp_wr(basic);
    }

    /** Returns the limit on scatter/gather elements in one request. */
    public int maxSges() {
        return ibv_device_attr.max_sge(basic);
    }

    /** Returns the limit on scatter/gather elements in one RDMA read. */
    public int maxReadSges() {
        return ibv_device_attr.max_sge_rd(basic);
    }

    /** Returns the limit on completion queues. */
    public int maxCompletionQueues() {
        return ibv_device_attr.max_cq(basic);
    }

    /** Returns the limit on entries in one completion queue. */
    public int maxCqCapacity() {
        return ibv_device_attr.max_cqe(basic);
    }

    /** Returns the limit on a peer's reads and atomics in flight to one queue pair. */
    public int maxResponderResources() {
        return ibv_device_attr.max_qp_rd_atom(basic);
    }

    /** Returns the limit on reads and atomics in flight from one queue pair. */
    public int maxInitiatorDepth() {
        return ibv_device_attr.max_qp_init_rd_atom(basic);
    }

    /** Returns among whom atomic operations are atomic. */
    public AtomicScope atomicScope() {
        return AtomicScope.of(ibv_device_attr.atomic_cap(basic));
    }

    /** Returns the limit on shared receive queues. */
    public int maxSharedReceiveQueues() {
        return ibv_device_attr.max_srq(basic);
    }

    /** Returns the limit on outstanding requests in one shared receive queue. */
    public int maxSrqDepth() {
        return ibv_device_attr.max_srq_wr(basic);
    }

    /** Returns the limit on scatter/gather elements in one shared receive. */
    public int maxSrqSges() {
        return ibv_device_attr.max_srq_sge(basic);
    }

    /** Returns the limit on multicast groups. */
    public int maxMulticastGroups() {
        return ibv_device_attr.max_mcast_grp(basic);
    }

    /** Returns the limit on queue pairs attached to one multicast group. */
    public int maxQueuePairsPerGroup() {
        return ibv_device_attr.max_mcast_qp_attach(basic);
    }

    /** Returns the limit on partitions. */
    public int maxPkeys() {
        return Short.toUnsignedInt(ibv_device_attr.max_pkeys(basic));
    }

    /** Returns the valid bits of a completion timestamp, or zero if there are no timestamps. */
    public long timestampMask() {
        return ibv_device_attr_ex.completion_timestamp_mask(extended);
    }

    /** Returns the frequency of the timestamp clock, or zero. */
    public long clockKilohertz() {
        return ibv_device_attr_ex.hca_core_clock(extended);
    }

    /** Returns the limit on the count of {@link CompletionQueue#moderate}, or zero. */
    public int maxModerationCount() {
        return Short.toUnsignedInt(ibv_cq_moderation_caps.max_cq_count(ibv_device_attr_ex.cq_mod_caps(extended)));
    }

    /** Returns the limit on the period of {@link CompletionQueue#moderate}, or zero. */
    public Duration maxModerationPeriod() {
        return Duration.ofNanos(1000L
                * Short.toUnsignedInt(ibv_cq_moderation_caps.max_cq_period(ibv_device_attr_ex.cq_mod_caps(extended))));
    }

    /** Returns whether regions can be {@link Access#ON_DEMAND}. */
    public boolean hasOnDemandPaging() {
        return (ibv_odp_caps.general_caps(ibv_device_attr_ex.odp_caps(extended)) & IBV_ODP_SUPPORT()) != 0;
    }

    /** Returns what queue pairs of a type may do with on-demand memory. */
    public Set<OnDemandOperation> onDemandOperations(QueuePairType type) {
        MemorySegment transports = ibv_odp_caps.per_transport_caps(ibv_device_attr_ex.odp_caps(extended));
        return OnDemandOperation.of(
                switch (type) {
                    case RC -> ibv_odp_caps.per_transport_caps.rc_odp_caps(transports);
                    case UC -> ibv_odp_caps.per_transport_caps.uc_odp_caps(transports);
                    case UD -> ibv_odp_caps.per_transport_caps.ud_odp_caps(transports);
                    case XRC_SEND, XRC_RECEIVE -> ibv_device_attr_ex.xrc_odp_caps(extended);
                    default -> 0;
                });
    }

    /** Returns how much memory the device has of its own, or zero. */
    public long maxDeviceMemoryBytes() {
        return ibv_device_attr_ex.max_dm_size(extended);
    }

    /** Returns the size limit of a TCP payload that a raw queue pair cuts into segments, or zero. */
    public int maxTsoBytes() {
        MemorySegment tso = ibv_device_attr_ex.tso_caps(extended);
        return coversRawPackets(ibv_tso_caps.supported_qpts(tso)) ? ibv_tso_caps.max_tso(tso) : 0;
    }

    /** Returns the limit on the queues over which a raw queue pair spreads what it receives, or zero. */
    public int maxRssQueues() {
        MemorySegment rss = ibv_device_attr_ex.rss_caps(extended);
        return coversRawPackets(ibv_rss_caps.supported_qpts(rss))
                ? ibv_rss_caps.max_rwq_indirection_table_size(rss)
                : 0;
    }

    /** The bits of {@code enum ibv_rx_hash_fields} that the device can hash. */
    long rssFields() {
        return ibv_rss_caps.rx_hash_fields_mask(ibv_device_attr_ex.rss_caps(extended));
    }

    /** This is {@code ibv_is_qpt_supported}. */
    private static boolean coversRawPackets(int types) {
        return (types & (1 << IBV_QPT_RAW_PACKET())) != 0;
    }

    /** Returns the size limit of one RDMA read or write over SRD, or zero. A send is limited by the port instead. */
    public long maxSrdTransferBytes() {
        return Integer.toUnsignedLong(efadv_device_attr.max_rdma_size(efa));
    }

    // EFA has a limit for each direction, and ibv_query_device reports the lesser of each pair.
    int maxSrdSendDepth() {
        return efadv_device_attr.max_sq_wr(efa);
    }

    int maxSrdReceiveDepth() {
        return efadv_device_attr.max_rq_wr(efa);
    }

    int maxSrdSendSges() {
        return Short.toUnsignedInt(efadv_device_attr.max_sq_sge(efa));
    }

    int maxSrdReceiveSges() {
        return Short.toUnsignedInt(efadv_device_attr.max_rq_sge(efa));
    }

    /** Whether an SRD send that finds no receive can be retried a chosen number of times. */
    boolean hasSrdRnrRetry() {
        return (efadv_device_attr.device_caps(efa) & EFADV_DEVICE_ATTR_CAPS_RNR_RETRY()) != 0;
    }

    @Override
    public String toString() {
        return "DeviceAttributes[firmware " + firmwareVersion() + ", ports " + portCount() + ", queue depth "
                + maxQueueDepth() + ", SGEs " + maxSges() + ", CQ capacity " + maxCqCapacity() + ", reads in flight "
                + maxInitiatorDepth() + ", atomics " + atomicScope() + ", " + capabilities() + "]";
    }
}
