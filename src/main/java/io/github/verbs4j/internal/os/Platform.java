package io.github.verbs4j.internal.os;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.pthread_mutex_t;
import org.jspecify.annotations.Nullable;

/** The processors that verbs4j supports, and how each differs from the x86-64 layouts that jextract emitted. */
public enum Platform {
    X86_64(40, 4, 324),
    AARCH64(48, 8, 283);

    private static final @Nullable Platform CURRENT =
            of(System.getProperty("os.name", ""), System.getProperty("os.arch", ""));

    private final int mutexBytes;
    private final int epollDataOffset;
    private final int membarrierNumber;

    Platform(int mutexBytes, int epollDataOffset, int membarrierNumber) {
        this.mutexBytes = mutexBytes;
        this.epollDataOffset = epollDataOffset;
        this.membarrierNumber = membarrierNumber;
    }

    static @Nullable Platform of(String system, String processor) {
        if (!system.equals("Linux")) {
            return null;
        }
        return switch (processor) {
            case "amd64", "x86_64" -> X86_64;
            case "aarch64" -> AARCH64;
            default -> null;
        };
    }

    public static boolean isSupported() {
        return CURRENT != null;
    }

    public static Platform current() {
        return requireNonNull(CURRENT, "a fabric checks the platform before anything uses it");
    }

    /** Corrects the generated offset of a field that follows a {@code pthread_mutex_t}, or the size of its struct. */
    public long pastMutex(long generated) {
        return generated + mutexBytes - pthread_mutex_t.sizeof();
    }

    /** {@code struct epoll_event} is packed on x86-64 alone. */
    public long epollDataOffset() {
        return epollDataOffset;
    }

    public int membarrierNumber() {
        return membarrierNumber;
    }
}
