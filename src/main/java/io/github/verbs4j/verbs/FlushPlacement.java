package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_FLUSH_GLOBAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_FLUSH_PERSISTENT;

/** How far a flush takes the writes before it ({@code enum ibv_placement_type}). */
public enum FlushPlacement {
    /** Every reader of the memory sees them. The region needs {@link Access#FLUSH_GLOBAL}. */
    GLOBAL(IBV_FLUSH_GLOBAL()),
    /** They survive a loss of power. The region needs {@link Access#FLUSH_PERSISTENT}. */
    PERSISTENT(IBV_FLUSH_PERSISTENT());

    final int code;

    FlushPlacement(int code) {
        this.code = code;
    }
}
