package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_MIG_ARMED;
import static io.github.verbs4j.internal.abi.Abi.IBV_MIG_MIGRATED;
import static io.github.verbs4j.internal.abi.Abi.IBV_MIG_REARM;

/** Where automatic path migration stands ({@code enum ibv_mig_state}). */
public enum MigrationState {
    /** No alternate path is armed. Setting this moves to the alternate path. */
    MIGRATED(IBV_MIG_MIGRATED()),
    /** An alternate path is loaded and being armed. */
    REARM(IBV_MIG_REARM()),
    /** The device moves to the alternate path if the primary fails. */
    ARMED(IBV_MIG_ARMED()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    MigrationState(int code) {
        this.code = code;
    }

    static MigrationState of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
