package io.github.verbs4j.internal.os;

import static io.github.verbs4j.internal.abi.Abi.MEMBARRIER_CMD_PRIVATE_EXPEDITED;
import static io.github.verbs4j.internal.abi.Abi.MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import org.jspecify.annotations.Nullable;

/** A memory barrier on every running thread of this process ({@code membarrier(2)}). */
public final class Membarrier {
    /** Null until known. A class initializer would make one stack overflow permanent. */
    private static volatile @Nullable Boolean available;

    private Membarrier() {}

    /** Initialises the function's class. Registering takes milliseconds, so it waits for {@link #isAvailable}. */
    public static void prepare() {
        var _ = Call.SYSCALL.descriptor();
    }

    /** False on old kernels and under filters that forbid the call. */
    public static boolean isAvailable() {
        if (available == null) {
            available = register();
        }
        return available;
    }

    public static void run() {
        command(MEMBARRIER_CMD_PRIVATE_EXPEDITED());
    }

    private static boolean register() {
        try {
            command(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED());
            run();
            return true;
        } catch (CallFailure unavailable) {
            return false;
        }
    }

    private static void command(int command) {
        Os.LIBC.syscall(Platform.current().membarrierNumber(), command, 0, 0);
    }
}
