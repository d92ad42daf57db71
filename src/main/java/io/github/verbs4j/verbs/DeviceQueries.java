package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_TRANSPORT_IWARP;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.github.verbs4j.internal.abi.efadv_device_attr;
import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.abi.ibv_device;
import io.github.verbs4j.internal.abi.ibv_device_attr_ex;
import io.github.verbs4j.internal.abi.ibv_gid_entry;
import io.github.verbs4j.internal.abi.ibv_port_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Libefa;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The queries of one context, with their fallbacks for older libraries. The context must be in use. */
final class DeviceQueries {
    private static final long SPEED_UNIT_BITS = 100_000_000;

    /** Null unless the device has SRD. */
    final @Nullable Libefa efa;

    private final FabricNode fabric;
    private final MemorySegment context;
    private final String deviceName;
    private final DeviceSysfs sysfs;

    DeviceQueries(FabricNode fabric, MemorySegment context, String deviceName) {
        this.fabric = fabric;
        this.context = context;
        this.deviceName = deviceName;
        efa = fabric.backend.efa(context.address(), VerbsErrors::translate);
        sysfs = new DeviceSysfs(
                ibv_device.ibdev_path(ibv_context.device(context)).getString(0));
    }

    DeviceAttributes device() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment struct = ibv_device_attr_ex.allocate(arena);
            try {
                fabric.verbs.queryDeviceEx(context, MemorySegment.NULL, struct, struct.byteSize());
            } catch (UnsupportedVerbException onlyClassic) {
                struct.fill((byte) 0);
                fabric.verbs.queryDevice(context, ibv_device_attr_ex.orig_attr(struct));
            }
            MemorySegment efaStruct = efadv_device_attr.allocate(arena);
            if (efa != null) {
                efa.queryDevice(context, efaStruct, (int) efaStruct.byteSize());
            }
            return new DeviceAttributes(struct, efaStruct);
        }
    }

    PortAttributes port(int port) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment struct = ibv_port_attr.allocate(arena);
            if (fabric.backend.slot(context.address(), Call.IBV_QUERY_PORT_EX) != 0) {
                fabric.verbs.queryPortEx(context, (byte) port, struct, struct.byteSize());
            } else {
                fabric.verbs.queryPort(context, (byte) port, struct);
            }
            // The older field has NDR for every faster lane. Only active_speed_ex and sysfs tell them apart.
            int extended = ibv_port_attr.active_speed_ex(struct);
            boolean mayBeFaster = Byte.toUnsignedInt(ibv_port_attr.active_speed(struct)) == PortAttributes.NDR
                    && extended != PortAttributes.NDR
                    && extended != PortAttributes.XDR;
            return new PortAttributes(port, struct, mayBeFaster ? sysfs.bitsPerSecond(port) : OptionalLong.empty());
        }
    }

    long effectiveBitsPerSecond(int port) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment speed = arena.allocate(JAVA_LONG);
            fabric.verbs.queryPortSpeed(context, port, speed);
            return speed.get(JAVA_LONG, 0) * SPEED_UNIT_BITS;
        }
    }

    PortCounters counters(int port) {
        Map<String, Long> own = fabric.backend.counters(port);
        PortCounters counters = new PortCounters(own != null ? own : sysfs.counters(port));
        try {
            // This fails once the device is gone. Its files would be missing, or belong to a new device of that name.
            var _ = port(port);
        } catch (VerbsException e) {
            throw VerbsErrors.because(
                    e,
                    "the counters of " + deviceName + " cannot be read; "
                            + VerbsErrors.likely(Call.IBV_QUERY_PORT, Errno.of(e.errno())));
        }
        return counters;
    }

    /** The table's used entries. One call reads all ports, where asking slot by slot could take a thousand. */
    List<GidEntry> gids(int port, int portCount) {
        if (!fabric.has(Call.IBV_QUERY_GID_TABLE)) {
            PortAttributes attributes = port(port);
            return IntStream.range(0, attributes.gidTableLength())
                    .mapToObj(index -> gid(attributes, index))
                    .flatMap(Optional::stream)
                    .toList();
        }
        long slots = 1;
        for (int each = 1; each <= portCount; each++) {
            slots += port(each).gidTableLength();
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment table = ibv_gid_entry.allocateArray(slots, arena);
            long count = fabric.verbs.queryGidTable(context, table, slots, 0, ibv_gid_entry.sizeof());
            List<GidEntry> entries = new ArrayList<>();
            for (long i = 0; i < count; i++) {
                GidEntry entry = entry(ibv_gid_entry.asSlice(table, i));
                if (entry.port() == port && isUsed(entry)) {
                    entries.add(entry);
                }
            }
            return List.copyOf(entries);
        }
    }

    Optional<GidEntry> gid(PortAttributes port, int index) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment struct = ibv_gid_entry.allocate(arena);
            if (fabric.has(Call.IBV_QUERY_GID_EX)) {
                fabric.verbs.queryGidEx(context, port.number(), index, struct, 0, struct.byteSize());
                return Optional.of(entry(struct)).filter(this::isUsed);
            }
            fabric.verbs.queryGid(context, (byte) port.number(), index, ibv_gid_entry.gid(struct));
            Gid gid = Gid.read(ibv_gid_entry.gid(struct));
            return gid.isZero()
                    ? Optional.empty()
                    : Optional.of(new GidEntry(port.number(), index, gid, typeFromSysfs(port, index), 0))
                            .filter(this::isUsed);
        } catch (VerbsException e) {
            if (e.errno() == Errno.ENODATA.code()) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /**
     * An unused InfiniBand entry keeps the subnet's prefix, as in fe80::. iWARP's GID, a MAC address, ends in zeros
     * too.
     */
    private boolean isUsed(GidEntry entry) {
        return entry.type() != GidType.INFINIBAND
                || entry.gid().interfaceId() != 0
                || ibv_device.transport_type(ibv_context.device(context)) == IBV_TRANSPORT_IWARP();
    }

    private static GidEntry entry(MemorySegment struct) {
        return new GidEntry(
                ibv_gid_entry.port_num(struct),
                ibv_gid_entry.gid_index(struct),
                Gid.read(ibv_gid_entry.gid(struct)),
                GidType.of(ibv_gid_entry.gid_type(struct)),
                ibv_gid_entry.ndev_ifindex(struct));
    }

    private GidType typeFromSysfs(PortAttributes port, int index) {
        return port.linkLayer() == LinkLayer.ETHERNET ? sysfs.roceGidType(port.number(), index) : GidType.INFINIBAND;
    }

    int pkey(int port, int index) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment pkey = arena.allocate(JAVA_SHORT);
            fabric.verbs.queryPkey(context, (byte) port, index, pkey);
            return Short.toUnsignedInt(Short.reverseBytes(pkey.get(JAVA_SHORT, 0)));
        }
    }
}
