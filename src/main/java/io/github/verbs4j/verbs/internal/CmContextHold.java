package io.github.verbs4j.verbs.internal;

import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_TCP;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.verbs.VerbsException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Stops librdmacm from closing one of its contexts, which it does after the device's removal unless an id or a list of
 * devices refers to it.
 */
public interface CmContextHold extends AutoCloseable {
    @Override
    void close();

    /** Takes the context, and a local address of its device if one is known. */
    static CmContextHold of(FabricNode fabric, MemorySegment context, @Nullable InetAddress local) {
        // Listing opens every device for good, and an open Soft-RoCE or siw device cannot be deleted.
        CmContextHold hold = local != null && hasSeveralDevices(fabric) ? byBoundId(fabric, context, local) : null;
        return hold != null ? hold : byList(fabric, context);
    }

    private static boolean hasSeveralDevices(FabricNode fabric) {
        MemorySegment list = fabric.verbs.getDeviceList(MemorySegment.NULL);
        try {
            return Memory.pointers(list).size() > 1;
        } finally {
            fabric.verbs.freeDeviceList(list);
        }
    }

    /** Null if the address has gone, or leads to another device that shares its interface. */
    private static @Nullable CmContextHold byBoundId(FabricNode fabric, MemorySegment context, InetAddress local) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment result = arena.allocate(Abi.C_POINTER);
            fabric.cm.createId(MemorySegment.NULL, result, MemorySegment.NULL, RDMA_PS_TCP());
            MemorySegment id = result.get(Abi.C_POINTER, 0);
            try {
                fabric.cm.bindAddr(id, SocketAddresses.allocate(arena, new InetSocketAddress(local, 0)));
            } catch (VerbsException e) {
                // The id then has no device.
            }
            if (rdma_cm_id.verbs(id).address() == context.address()) {
                return () -> fabric.cm.destroyId(id);
            }
            fabric.cm.destroyId(id);
            return null;
        }
    }

    private static CmContextHold byList(FabricNode fabric, MemorySegment context) {
        CmDeviceList list = new CmDeviceList(fabric);
        if (list.contexts().stream().noneMatch(listed -> listed.address() == context.address())) {
            list.close();
            throw VerbsErrors.failure(Call.RDMA_GET_DEVICES, Errno.ENODEV.code(), "the device was removed");
        }
        return list::close;
    }
}
