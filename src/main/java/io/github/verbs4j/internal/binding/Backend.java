package io.github.verbs4j.internal.binding;

import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Libefa;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.calls.Symbols;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What stands behind one fabric: the machine's libraries, or the software device. */
public interface Backend extends Symbols {
    /** {@code errors} chooses the exception for a call that fails. */
    Libibverbs verbs(Function<CallFailure, RuntimeException> errors);

    Librdmacm cm(Function<CallFailure, RuntimeException> errors);

    /** libefa's own functions, or null if the context's device has no SRD. */
    default @Nullable Libefa efa(long context, Function<CallFailure, RuntimeException> errors) {
        return null;
    }

    Provider provider(long context);

    /** Called before a user is given a native pointer, through whose slots C code may call. */
    default void exposeToC() {}

    /** Null unless the fabric can be made to fail. */
    default @Nullable FaultInjector faults() {
        return null;
    }

    /** Whether registered memory counts against {@code ulimit -l}. */
    default boolean limitsLockedMemory() {
        return true;
    }

    /** A port's counters by name, or null if they are in sysfs. */
    default @Nullable Map<String, Long> counters(int port) {
        return null;
    }

    /** Called after the last call. */
    default void close() {}
}
