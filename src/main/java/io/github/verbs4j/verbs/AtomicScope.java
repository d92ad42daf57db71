package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_ATOMIC_GLOB;
import static io.github.verbs4j.internal.abi.Abi.IBV_ATOMIC_HCA;
import static io.github.verbs4j.internal.abi.Abi.IBV_ATOMIC_NONE;

/** Among whom a device makes atomic operations atomic ({@code enum ibv_atomic_cap}). */
public enum AtomicScope {
    /** The device has no atomic operations. */
    NONE(IBV_ATOMIC_NONE()),
    /** Among operations through this device. */
    DEVICE(IBV_ATOMIC_HCA()),
    /** Among all devices and processors of the machine. */
    GLOBAL(IBV_ATOMIC_GLOB()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    AtomicScope(int code) {
        this.code = code;
    }

    static AtomicScope of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
