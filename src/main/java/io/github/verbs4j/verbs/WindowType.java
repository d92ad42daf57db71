package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_MW_TYPE_1;
import static io.github.verbs4j.internal.abi.Abi.IBV_MW_TYPE_2;

/** The two kinds of {@link MemoryWindow} ({@code enum ibv_mw_type}). */
public enum WindowType {
    /** Reachable through any queue pair of its PD. Binding it again revokes the old key. */
    TYPE_1(IBV_MW_TYPE_1()),
    /** Reachable through the queue pair that bound it. It must be invalidated before the next bind. */
    TYPE_2(IBV_MW_TYPE_2());

    final int code;

    WindowType(int code) {
        this.code = code;
    }
}
