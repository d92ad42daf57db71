package io.github.verbs4j.internal.os;

import static io.github.verbs4j.internal.abi.Abi.F_GETFL;
import static io.github.verbs4j.internal.abi.Abi.F_SETFL;
import static io.github.verbs4j.internal.abi.Abi.O_CLOEXEC;
import static io.github.verbs4j.internal.abi.Abi.O_CREAT;
import static io.github.verbs4j.internal.abi.Abi.O_NONBLOCK;
import static io.github.verbs4j.internal.abi.Abi.O_RDONLY;
import static io.github.verbs4j.internal.abi.Abi.RLIMIT_MEMLOCK;

import io.github.verbs4j.internal.abi.Dl_info;
import io.github.verbs4j.internal.abi.rlimit;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Libc;
import io.github.verbs4j.internal.calls.NativeLibc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** The C library, and the small questions that verbs4j asks of it. A call that fails throws {@link CallFailure}. */
public final class Os {
    public static final Libc LIBC = new NativeLibc(Os::find, failure -> failure);

    private Os() {}

    /** The address of a function, or zero. */
    public static long find(Call call) {
        // Before glibc 2.34 the thread functions had a library of their own. Its name still leads to them.
        SymbolLookup library = call.symbol().startsWith("pthread_")
                ? SymbolLookup.libraryLookup("libpthread.so.0", Arena.global())
                : Linker.nativeLinker().defaultLookup();
        return library.find(call.symbol()).orElse(MemorySegment.NULL).address();
    }

    public static long pageBytes() {
        return Page.BYTES;
    }

    /** A class of its own, so that a program that never asks does not link the call. */
    private static final class Page {
        static final long BYTES = LIBC.getpagesize();
    }

    public static void makeNonBlocking(int fd) {
        LIBC.fcntl(fd, F_SETFL(), LIBC.fcntl(fd, F_GETFL(), 0) | O_NONBLOCK());
    }

    /** Opens a file for reading, and creates it for its owner alone if it is absent. */
    public static int openOrCreate(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            // Non-blocking, so that a FIFO cannot stall the caller.
            return LIBC.open(
                    arena.allocateFrom(file.toString()), O_RDONLY() | O_CREAT() | O_CLOEXEC() | O_NONBLOCK(), 0600);
        }
    }

    /** The soft RLIMIT_MEMLOCK in bytes, or {@link Long#MAX_VALUE} if there is none. */
    public static long lockedMemoryLimit() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limit = rlimit.allocate(arena);
            LIBC.getrlimit(RLIMIT_MEMLOCK(), limit);
            return rlimit.rlim_cur(limit) < 0 ? Long.MAX_VALUE : rlimit.rlim_cur(limit);
        }
    }

    /** The bytes that drivers have pinned for this process, queues included, or zero if the kernel does not say. */
    public static long pinnedBytes() {
        try {
            return Files.readAllLines(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1).stream()
                    .filter(line -> line.startsWith("VmPin:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
                    .sum();
        } catch (IOException unreadable) {
            return 0;
        }
    }

    /** The path of the shared object that holds an address, or an empty string. */
    public static String libraryOf(long address) {
        if (find(Call.DLADDR) == 0) {
            return "";
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment info = Dl_info.allocate(arena);
            if (LIBC.dladdr(MemorySegment.ofAddress(address), info) == 0
                    || Dl_info.dli_fname(info).address() == 0) {
                return "";
            }
            return Dl_info.dli_fname(info).getString(0);
        }
    }
}
