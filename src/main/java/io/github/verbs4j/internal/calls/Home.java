package io.github.verbs4j.internal.calls;

/** Where a function's address comes from: a library that exports it, or a struct that has it in a slot. */
public enum Home {
    LIBIBVERBS,
    LIBRDMACM,
    LIBMLX5,
    LIBEFA,
    LIBC,
    /** The member {@code ops} of an {@code ibv_context}. */
    IBV_CONTEXT_OPS,
    /** The larger struct that ends with an {@code ibv_context}. An older library's lacks the newer slots. */
    VERBS_CONTEXT,
    IBV_DM,
    IBV_WQ,
    IBV_QP_EX,
    IBV_CQ_EX
}
