package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.os.Errno;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds any object of any software fabric in the process, by its handle or by the address of its C struct. A queue
 * pair's handle is also its number on the wire.
 */
public final class ObjectTable {
    /** Guards all state of this package and those beneath it. */
    public static final Object LOCK = new Object();

    private static final int FIRST_HANDLE = 16;
    private static final int MAX_HANDLES = 1 << 23;
    private static final Map<Long, SoftObject> BY_ADDRESS = new HashMap<>();
    private static @Nullable SoftObject[] byHandle = new SoftObject[4096];
    private static int cursor = FIRST_HANDLE;

    private ObjectTable() {}

    /** Issues handles in rotation from a table at most half full, so that a freed handle is not soon reused. */
    static int add(SoftObject object, long address) {
        if (2 * BY_ADDRESS.size() >= byHandle.length) {
            ErrnoException.unless(byHandle.length < MAX_HANDLES, Errno.ENOMEM);
            byHandle = Arrays.copyOf(byHandle, 2 * byHandle.length);
        }
        do {
            cursor = cursor + 1 == byHandle.length ? FIRST_HANDLE : cursor + 1;
        } while (byHandle[cursor] != null);
        byHandle[cursor] = object;
        BY_ADDRESS.put(address, object);
        return cursor;
    }

    /** A repeated call leaves alone whatever has the handle or the address by then. */
    static void remove(SoftObject object) {
        if (object.equals(byHandle[object.handle])) {
            byHandle[object.handle] = null;
        }
        BY_ADDRESS.remove(object.address, object);
    }

    /** Null also for an object that is being destroyed, so that no packet reaches it. */
    public static @Nullable SoftObject withHandle(int handle) {
        SoftObject object = handle >= 0 && handle < byHandle.length ? byHandle[handle] : null;
        return object == null || object.isRetired() ? null : object;
    }

    public static <T extends SoftObject> T at(MemorySegment struct, Class<T> type) {
        return at(struct.address(), type);
    }

    static <T extends SoftObject> T at(long address, Class<T> type) {
        SoftObject object = BY_ADDRESS.get(address);
        if (!type.isInstance(object)) {
            throw new ErrnoException(Errno.EINVAL);
        }
        return type.cast(object);
    }

    static @Nullable SoftObject withAddress(long address) {
        return BY_ADDRESS.get(address);
    }
}
