package io.github.verbs4j.internal.calls;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;

/** Where the functions of some libraries are. The defaults are for C libraries. */
public interface Symbols {
    /** The address of an exported function, or zero if it is missing. */
    long find(Call call);

    /** The cause and the remedy, for a function that {@link #find} does not find. */
    default String whyMissing(Call call) {
        return "the installed library has no such function";
    }

    /** The address in a function's slot of a context, extended QP or extended CQ, or zero if there is none. */
    default long slot(long owner, Call call) {
        return 0;
    }

    /** A function of the data path, as a handle of the given type. */
    default MethodHandle bind(Call call, long function, MethodType type, boolean critical) {
        return DataCall.link(call, function, critical);
    }
}
