package io.github.verbs4j.internal.binding;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Os;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.function.Supplier;

/** Every setting of the whole process that verbs4j changes by itself. docs/devices.md lists them for users. */
public final class ProcessSettings {
    private static final String SCATTER = "MLX5_SCATTER_TO_CQE";

    private ProcessSettings() {}

    /**
     * Without this, every destroy fails and leaks once its device has been removed. It sets the flag behind
     * RDMAV_ALLOW_DISASSOC_DESTROY directly, because setenv can crash a thread that is reading the environment.
     */
    static void allowDestroyAfterRemoval(SymbolLookup libibverbs) {
        libibverbs
                .find("verbs_allow_disassociate_destroy")
                .ifPresent(flag -> Memory.ALL.set(JAVA_BYTE, flag.address(), (byte) 1));
    }

    /**
     * Makes an mlx5 queue pair with scatter-to-CQE off, where {@code mlx5dv_create_qp} cannot be used: librdmacm makes
     * a connection's queue pair itself. The variable is read at each creation, so it is changed only meanwhile.
     */
    public static <T> T withoutScatterToCqe(Supplier<T> creation) {
        // A literal is one object in the whole JVM, so this also keeps out a copy of verbs4j in another class loader.
        synchronized (SCATTER) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment name = arena.allocateFrom(SCATTER);
                MemorySegment found = Os.LIBC.getenv(name);
                String before = found.address() == 0 ? null : found.getString(0);
                if ("0".equals(before)) {
                    return creation.get();
                }
                Os.LIBC.setenv(name, arena.allocateFrom("0"), 1);
                try {
                    return creation.get();
                } finally {
                    if (before == null) {
                        Os.LIBC.unsetenv(name);
                    } else {
                        Os.LIBC.setenv(name, arena.allocateFrom(before), 1);
                    }
                }
            }
        }
    }
}
