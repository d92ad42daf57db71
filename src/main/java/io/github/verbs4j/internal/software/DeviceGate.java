package io.github.verbs4j.internal.software;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.CallGate;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Log;
import org.jspecify.annotations.Nullable;

/** Locks each call into the software device, and injects planned faults. The data path injects its own, and has none here. */
record DeviceGate(@Nullable DeviceFaults faults) implements CallGate {
    @Override
    public Object lock() {
        return ObjectTable.LOCK;
    }

    @Override
    public void admit(Call call) {
        requireNonNull(faults).admit(call);
    }

    @Override
    public int errnoOf(RuntimeException failure) {
        if (failure instanceof ErrnoException failed) {
            return failed.errno;
        }
        // The device lacks the function, or could not get a descriptor or a mapping. Its eventfds must never fail.
        if (failure instanceof CallFailure failed && failed.call() != Call.READ && failed.call() != Call.WRITE) {
            return failed.errno();
        }
        Log.LOGGER.error("The software device failed", failure);
        return Errno.EIO.code();
    }
}
