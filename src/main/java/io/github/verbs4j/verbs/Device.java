package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_device;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.verbs.internal.FabricNode;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.Objects;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** An entry of {@link Fabric#devices()} ({@code struct ibv_device}). Immutable; open it with {@link Fabric#open(String)}. */
public final class Device {
    private final String name;
    private final long guid;
    private final int index;
    private final NodeType nodeType;
    private final Transport transport;
    private final DeviceSysfs sysfs;

    Device(FabricNode fabric, MemorySegment device) {
        name = fabric.verbs.getDeviceName(device).getString(0);
        guid = Long.reverseBytes(fabric.verbs.getDeviceGuid(device));
        index = fabric.has(Call.IBV_GET_DEVICE_INDEX) ? fabric.verbs.getDeviceIndex(device) : -1;
        nodeType = NodeType.of(ibv_device.node_type(device));
        transport = Transport.of(ibv_device.transport_type(device));
        sysfs = new DeviceSysfs(ibv_device.ibdev_path(device).getString(0));
    }

    /** Returns the kernel's name for the device, such as {@code mlx5_0} ({@code ibv_get_device_name}). */
    public String name() {
        return name;
    }

    /** Returns the node GUID ({@code ibv_get_device_guid}). */
    public long guid() {
        return guid;
    }

    /** Returns the kernel's index, which survives renaming, where it has one ({@code ibv_get_device_index}). */
    public OptionalInt index() {
        return index < 0 ? OptionalInt.empty() : OptionalInt.of(index);
    }

    /** Returns the device's role. */
    public NodeType nodeType() {
        return nodeType;
    }

    /** Returns the wire protocol family. */
    public Transport transport() {
        return transport;
    }

    /**
     * Returns the NUMA node that the card is attached to, which it reads from sysfs. It is empty for a device with no
     * card, and where the kernel knows of no node.
     */
    public OptionalInt numaNode() {
        return sysfs.numaNode();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Device that && name.equals(that.name) && guid == that.guid;
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, guid);
    }

    @Override
    public String toString() {
        return name + " (" + transport + " transport, GUID " + HexFormat.of().toHexDigits(guid) + ")";
    }
}
