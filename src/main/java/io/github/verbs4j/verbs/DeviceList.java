package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.SharedLibraries;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.verbs.internal.FabricNode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The array from {@code ibv_get_device_list}, whose entries are valid until it is closed. */
final class DeviceList implements AutoCloseable {
    private final FabricNode fabric;
    private final MemorySegment array;

    DeviceList(FabricNode fabric) {
        this.fabric = fabric;
        array = fabric.verbs.getDeviceList(MemorySegment.NULL);
    }

    static void requireDevice(FabricNode fabric, SharedLibraries libraries, String library) {
        if (!fabric.has(Call.IBV_GET_DEVICE_LIST)) {
            String absence = libraries.absence(Home.LIBIBVERBS);
            throw new FabricUnavailableException(
                    Availability.Status.NO_LIBRARY,
                    absence != null ? absence : library + " is not libibverbs: it has no ibv_get_device_list");
        }
        try (DeviceList list = new DeviceList(fabric)) {
            if (Memory.pointers(list.array).isEmpty()) {
                throw noDevice();
            }
        } catch (VerbsException e) {
            throw e.errno() == Errno.ENOSYS.code()
                    ? new FabricUnavailableException(
                            Availability.Status.NO_KERNEL_SUPPORT,
                            "the kernel has no RDMA support loaded; run `modprobe ib_uverbs` and load the device's driver. If it has, this container hides /sys/class/infiniband_verbs")
                    : new FabricUnavailableException(Availability.Status.NO_DEVICE, String.valueOf(e.getMessage()));
        }
    }

    static FabricUnavailableException noDevice() {
        return new FabricUnavailableException(
                Availability.Status.NO_DEVICE,
                "libibverbs lists no device; install ibverbs-providers, give a container /dev/infiniband, or add Soft-RoCE with `rdma link add rxe0 type rxe netdev INTERFACE`");
    }

    static String names(List<Device> devices) {
        return devices.stream().map(Device::name).collect(Collectors.joining(", "));
    }

    List<Device> devices() {
        List<Device> devices = new ArrayList<>();
        for (MemorySegment device : Memory.pointers(array)) {
            devices.add(new Device(fabric, device));
        }
        return List.copyOf(devices);
    }

    MemorySegment find(String name) {
        for (MemorySegment device : Memory.pointers(array)) {
            if (new Device(fabric, device).name().equals(name)) {
                return device;
            }
        }
        throw new IllegalArgumentException(fabric + " has no device \"" + name + "\"; it has: " + names(devices()));
    }

    @Override
    public void close() {
        fabric.verbs.freeDeviceList(array);
    }
}
