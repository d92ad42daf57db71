package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_GID_TYPE_IB;
import static io.github.verbs4j.internal.abi.Abi.IBV_GID_TYPE_ROCE_V1;
import static io.github.verbs4j.internal.abi.Abi.IBV_GID_TYPE_ROCE_V2;

/** The protocol that a GID table entry speaks ({@code enum ibv_gid_type}). */
public enum GidType {
    /** Native InfiniBand. */
    INFINIBAND(IBV_GID_TYPE_IB()),
    /** RoCE in Ethernet frames, which routers do not forward. */
    ROCE_V1(IBV_GID_TYPE_ROCE_V1()),
    /** RoCE in UDP. */
    ROCE_V2(IBV_GID_TYPE_ROCE_V2()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    GidType(int code) {
        this.code = code;
    }

    static GidType of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
