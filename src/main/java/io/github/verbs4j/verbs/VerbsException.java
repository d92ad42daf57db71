package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.os.Errno;

/** A C call failed. The message gives the call, the errno and the likely cause. */
public class VerbsException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The C function that failed. */
    private final String call;

    /** The error number. */
    private final int errno;

    /** Describes the failure of a C function. */
    public VerbsException(String call, int errno, String likelyCause) {
        super(call + " failed" + (errno == 0 ? "" : " with " + Errno.describe(errno)) + ": " + likelyCause);
        this.call = call;
        this.errno = errno;
    }

    /** Returns the name of the C function, such as {@code ibv_create_qp}. */
    public final String call() {
        return call;
    }

    /** Returns the errno value, or zero if the failure has none. */
    public final int errno() {
        return errno;
    }

    /** Returns the errno's name, such as {@code EINVAL}. */
    public final String errnoName() {
        return Errno.nameOf(errno);
    }
}
