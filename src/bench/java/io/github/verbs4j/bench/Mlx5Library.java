package io.github.verbs4j.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.stream.Stream;

/** The functions of src/bench/c/mlx5, with pointers as longs. Its library has the methods of {@link Jni} too. */
final class Mlx5Library {
    /** The system property that holds the library's path. */
    static final String PROPERTY = "verbs4j.bench.library";

    static {
        System.load(System.getProperty(PROPERTY));
    }

    private static final FunctionDescriptor BURST = FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_INT);

    /** These are timed, and critical calls add least to C's time. */
    private static final MethodHandle POST_BURST = link("post_burst", BURST, Linker.Option.critical(false));

    private static final MethodHandle POLL_BURST = link("poll_burst", BURST, Linker.Option.critical(false));
    private static final MethodHandle RUN_CARD = link("run_card", FunctionDescriptor.ofVoid(JAVA_LONG));

    /** Every other function takes at most this many integers or pointers. Unused ones are ignored in registers. */
    private static final int ARGUMENTS = 4;

    private static final MethodHandle ANY = Linker.nativeLinker()
            .downcallHandle(FunctionDescriptor.of(
                    JAVA_LONG, Stream.generate(() -> JAVA_LONG).limit(ARGUMENTS).toArray(MemoryLayout[]::new)));

    private Mlx5Library() {}

    static void postBurst(long queues, int calls) {
        try {
            POST_BURST.invokeExact(queues, calls);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static void pollBurst(long queues, int calls) {
        try {
            POLL_BURST.invokeExact(queues, calls);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** Takes a peer, or 0. */
    static void runCard(long peer) {
        try {
            RUN_CARD.invokeExact(peer);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** Calls a function that is not timed. The caller narrows or ignores the result, as the function's type says. */
    static long call(String function, long... arguments) {
        long[] all = Arrays.copyOf(arguments, ARGUMENTS);
        try {
            return (long) ANY.invokeExact(
                    SymbolLookup.loaderLookup().find(function).orElseThrow(), all[0], all[1], all[2], all[3]);
        } catch (Throwable e) {
            throw new AssertionError(function, e);
        }
    }

    private static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
        return Linker.nativeLinker()
                .downcallHandle(SymbolLookup.loaderLookup().find(name).orElseThrow(), type, options);
    }
}
