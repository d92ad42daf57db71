package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_FORK_DISABLED;
import static io.github.verbs4j.internal.abi.Abi.IBV_FORK_ENABLED;
import static io.github.verbs4j.internal.abi.Abi.IBV_FORK_UNNEEDED;

/** Whether registered memory is safe across {@code fork} ({@code enum ibv_fork_status}). */
public enum ForkSupport {
    /** A fork may detach the parent from its registered pages. */
    DISABLED(IBV_FORK_DISABLED()),
    /** Registered pages are hidden from children. */
    ENABLED(IBV_FORK_ENABLED()),
    /** The kernel copies pinned pages at a fork. */
    UNNEEDED(IBV_FORK_UNNEEDED()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    ForkSupport(int code) {
        this.code = code;
    }

    static ForkSupport of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
