package io.github.verbs4j.internal.calls;

import static io.github.verbs4j.internal.abi.Abi.IBV_REREG_MR_ERR_CMD;

/** How a C function reports failure, and so what its Java method returns when it succeeds. */
public enum Failure {
    /** It cannot fail. The method returns its result. */
    NEVER,
    /** NULL, with the cause in errno. The method returns the pointer. */
    NULL,
    /** -1, with the cause in errno. The method returns any other result. */
    MINUS_ONE,
    /** -1, with the cause in errno, and otherwise 0. The method returns nothing. */
    STATUS,
    /** As {@link #STATUS}, for a non-blocking read. The method returns false for EAGAIN, and repeats after EINTR. */
    WOULD_BLOCK,
    /** A negative code of its own, with the cause in errno. The method returns nothing. */
    OWN_CODE,
    /** The errno value itself, which some providers negate, and otherwise 0. The method returns nothing. */
    CODE,
    /** A negated errno value. The method returns a count. */
    NEGATED;

    /** What such a C function returns when it fails. */
    public long result(int errno) {
        return switch (this) {
            case NEVER, NULL -> 0;
            case MINUS_ONE, STATUS, WOULD_BLOCK -> -1;
            case OWN_CODE -> IBV_REREG_MR_ERR_CMD();
            case CODE -> errno;
            case NEGATED -> -errno;
        };
    }
}
