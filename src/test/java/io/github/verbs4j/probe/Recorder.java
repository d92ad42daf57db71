package io.github.verbs4j.probe;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** One loaded copy of the recording provider, through the functions of recorder.h. */
final class Recorder {
    private static final long MEMORY_BYTES = 65536;

    private final Path library;
    private final SymbolLookup symbols;

    /** A library is loaded once for each file, so a new copy has an empty log and no settings. */
    Recorder(Path original, Path copy) throws IOException {
        library = Files.copy(original, copy);
        symbols = SymbolLookup.libraryLookup(library, Arena.global());
    }

    /** With no connection manager, which the verbs must not need. */
    Fabric openFabric() {
        return Fabric.system(library, library.resolveSibling("absent-librdmacm.so"));
    }

    Fabric openFabricWithConnectionManager() {
        return Fabric.system(library, library);
    }

    void set(String name, long value) {
        callWithName("recorder_set", name, value);
    }

    void observe(String name, long value) {
        callWithName("recorder_observe", name, value);
    }

    void raise(int eventType) {
        call("recorder_raise", FunctionDescriptor.ofVoid(JAVA_LONG), (long) eventType);
    }

    void raise(CmId id, int eventType, int status) {
        call(
                "recorder_raise_cm",
                FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG),
                id.unsafeNativeHandle(),
                (long) eventType,
                (long) status);
    }

    MemorySegment memory() {
        return pointerFrom("recorder_memory").reinterpret(MEMORY_BYTES);
    }

    List<String> log() {
        return pointerFrom("recorder_log")
                .reinterpret(Long.MAX_VALUE)
                .getString(0)
                .lines()
                .toList();
    }

    /** The name of the function or slot on each line of the log. */
    List<String> functions() {
        return log().stream().map(Recorder::functionOf).toList();
    }

    static String functionOf(String line) {
        return line.split(" ", 2)[0];
    }

    private MemorySegment pointerFrom(String function) {
        return (MemorySegment) call(function, FunctionDescriptor.of(ADDRESS));
    }

    private void callWithName(String function, String name, long value) {
        try (Arena arena = Arena.ofConfined()) {
            call(function, FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG), arena.allocateFrom(name), value);
        }
    }

    private Object call(String function, FunctionDescriptor descriptor, Object... arguments) {
        try {
            return Linker.nativeLinker()
                    .downcallHandle(symbols.find(function).orElseThrow(), descriptor)
                    .invokeWithArguments(arguments);
        } catch (Throwable t) {
            throw new LinkageError(function, t);
        }
    }
}
