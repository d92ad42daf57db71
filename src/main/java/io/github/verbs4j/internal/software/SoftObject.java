package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An object that the caller knows by the address of its C struct. It cannot be destroyed while others use it. */
public abstract class SoftObject {
    /** The latest object to enter the tables, for {@link #make}. */
    private static @Nullable SoftObject newest;

    public final DeviceState device;
    public final MemorySegment struct;
    public final long address;
    public final int handle;
    /** Events that were fetched and not yet acknowledged. */
    public int unacknowledged;

    private final List<SoftObject> parents = new ArrayList<>();
    private int users;
    private boolean retired;

    protected SoftObject(DeviceState device, long bytes) {
        this(device, Arena.ofAuto().allocate(bytes, Long.BYTES));
    }

    SoftObject(DeviceState device, MemorySegment struct) {
        this.device = device;
        this.struct = struct;
        address = struct.address();
        handle = ObjectTable.add(this, address);
        newest = this;
        device.add(this);
    }

    /**
     * Runs a constructor, and undoes it if it fails halfway, as it can when the heap is full. The caller never learns of
     * such an object, so it would keep its parents busy for ever.
     */
    public static <T extends SoftObject> T make(Supplier<T> constructor) {
        newest = null;
        try {
            return constructor.get();
        } catch (RuntimeException | Error e) {
            if (newest != null) {
                newest.undo();
            }
            throw e;
        } finally {
            newest = null;
        }
    }

    /** The parents come first, because that step needs no heap. */
    private void undo() {
        retired = true;
        leaveParents();
        try {
            release();
        } catch (RuntimeException halfMade) {
            // It came to something that the constructor never made.
        } finally {
            leaveTables();
        }
    }

    private void leaveParents() {
        while (!parents.isEmpty()) {
            parents.removeLast().users--;
        }
    }

    private void leaveTables() {
        device.remove(this);
        ObjectTable.remove(this);
    }

    protected final void use(SoftObject parent) {
        parents.add(parent);
        parent.users++;
    }

    protected final void stopUsing(SoftObject parent) {
        if (parents.remove(parent)) {
            parent.users--;
        }
    }

    final boolean isBusy() {
        return users > 0;
    }

    /** Whether the struct has a slot for a function. */
    boolean hasSlot(Call call) {
        return false;
    }

    /** Whether its destruction has begun. That may wait without the lock, and no new event may name it meanwhile. */
    final boolean isRetired() {
        return retired;
    }

    /**
     * Frees what the object holds, once its destruction is certain. After an error of the JVM it may be called again, so
     * it must not free anything twice. A step that can fail goes through {@link #attempt}, unless it is the last.
     */
    protected void release() {}

    /** Runs one step of a teardown. A failure is only logged, so that the other steps run and the object still goes. */
    public static void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            Log.LOGGER.error("The software device could not release something", e);
        }
    }

    public void destroy() {
        ErrnoException.unless(!isBusy(), Errno.EBUSY);
        retired = true;
        attempt(this::release);
        awaitAcknowledgements();
        leaveParents();
        leaveTables();
    }

    public final void acknowledge(int events) {
        unacknowledged -= events;
        ObjectTable.LOCK.notifyAll();
    }

    /** Blocks until every fetched event is acknowledged, with no time limit, as libibverbs and librdmacm do. */
    private void awaitAcknowledgements() {
        boolean interrupted = false;
        while (unacknowledged > 0) {
            try {
                ObjectTable.LOCK.wait();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
