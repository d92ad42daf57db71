package io.github.verbs4j.verbs.internal;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The array from {@code rdma_get_devices}. Until it is closed, librdmacm keeps each context in it open. */
public final class CmDeviceList implements AutoCloseable {
    /** Sixteen devices at two descriptors each. */
    private static final int DESCRIPTORS = 32;

    private final FabricNode fabric;
    private final MemorySegment array;

    public CmDeviceList(FabricNode fabric) {
        // librdmacm gives up for ever on a device that it cannot open, so a shortage is refused beforehand.
        DescriptorShortage.requireSpare(Call.RDMA_GET_DEVICES, DESCRIPTORS);
        this.fabric = fabric;
        array = fabric.cm.getDevices(MemorySegment.NULL);
    }

    public List<MemorySegment> contexts() {
        return Memory.pointers(array);
    }

    @Override
    public void close() {
        fabric.cm.freeDevices(array);
    }
}
