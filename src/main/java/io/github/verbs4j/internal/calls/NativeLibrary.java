package io.github.verbs4j.internal.calls;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What the generated native implementations share: finding a function, capturing errno, and reporting failure. */
abstract class NativeLibrary {
    private static final long ERRNO_OFFSET =
            Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    private static final Map<Call, MethodHandle> CAPTURING_ERRNO = new ConcurrentHashMap<>();

    private final Symbols symbols;
    private final Function<CallFailure, RuntimeException> errors;
    private final Map<Call, MemorySegment> found = new ConcurrentHashMap<>();

    /** {@code errors} chooses the exception that callers get. */
    NativeLibrary(Symbols symbols, Function<CallFailure, RuntimeException> errors) {
        this.symbols = symbols;
        this.errors = errors;
    }

    /** A function is looked up at its first use, so an old library fails only on what it lacks. */
    final MemorySegment exported(Call call) {
        MemorySegment function = found.get(call);
        if (function == null) {
            function = require(call, symbols.find(call), symbols.whyMissing(call));
            found.put(call, function);
        }
        return function;
    }

    final MemorySegment slot(MemorySegment owner, Call call) {
        return require(call, symbols.slot(owner.address(), call), null);
    }

    private MemorySegment require(Call call, long function, @Nullable String whyMissing) {
        if (function == 0) {
            throw errors.apply(CallFailure.unsupported(call, whyMissing));
        }
        return MemorySegment.ofAddress(function);
    }

    final RuntimeException failure(Call call, int errno, long result) {
        return errors.apply(new CallFailure(call, errno, result));
    }

    /** A handle that takes the function's address, a {@link #newCallState call state}, and then its arguments. */
    static MethodHandle capturingErrno(Call call) {
        MethodHandle handle = CAPTURING_ERRNO.get(call);
        if (handle == null) {
            Linker.Option capture = Linker.Option.captureCallState("errno");
            Linker.Option[] options = call.firstVariadic() < 0
                    ? new Linker.Option[] {capture}
                    : new Linker.Option[] {capture, Linker.Option.firstVariadicArg(call.firstVariadic())};
            handle = Linker.nativeLinker().downcallHandle(call.descriptor(), options);
            CAPTURING_ERRNO.put(call, handle);
        }
        return handle;
    }

    static MemorySegment newCallState(Arena arena) {
        return arena.allocate(Linker.Option.captureStateLayout());
    }

    static int errno(MemorySegment callState) {
        return callState.get(JAVA_INT, ERRNO_OFFSET);
    }

    /** Downcalls throw nothing checked, but {@code invokeExact} is declared to. */
    static RuntimeException unchecked(Throwable t) {
        if (t instanceof Error error) {
            throw error;
        }
        return t instanceof RuntimeException runtime ? runtime : new IllegalStateException(t);
    }
}
