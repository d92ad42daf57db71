package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_ADVISE_MR_ADVICE_PREFETCH;
import static io.github.verbs4j.internal.abi.Abi.IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT;
import static io.github.verbs4j.internal.abi.Abi.IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;

/** How to prepare on-demand pages ({@code enum ibv_advise_mr_advice}). */
public enum Prefetch {
    /** Fault the pages in for reading. */
    FOR_READ(IBV_ADVISE_MR_ADVICE_PREFETCH()),
    /** Fault the pages in for writing. */
    FOR_WRITE(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE()),
    /** Map the pages that are already present, and fault none. */
    PRESENT_ONLY(IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT());

    final int code;

    Prefetch(int code) {
        this.code = code;
    }
}
