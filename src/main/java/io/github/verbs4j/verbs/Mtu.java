package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_1024;
import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_2048;
import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_256;
import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_4096;
import static io.github.verbs4j.internal.abi.Abi.IBV_MTU_512;

/** The largest payload of one packet ({@code enum ibv_mtu}). */
public enum Mtu {
    /** 256 bytes. */
    MTU_256(IBV_MTU_256()),
    /** 512 bytes. */
    MTU_512(IBV_MTU_512()),
    /** 1024 bytes. */
    MTU_1024(IBV_MTU_1024()),
    /** 2048 bytes. */
    MTU_2048(IBV_MTU_2048()),
    /** 4096 bytes. */
    MTU_4096(IBV_MTU_4096()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(0);

    final int code;

    Mtu(int code) {
        this.code = code;
    }

    static Mtu of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }

    /** Returns the size in bytes, or zero for {@link #UNKNOWN}. */
    public int bytes() {
        return this == UNKNOWN ? 0 : 128 << code;
    }

    Mtu min(Mtu other) {
        return code <= other.code ? this : other;
    }
}
