package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.os.Errno;

/** Fails the call in progress with an errno, which its caller gets as it would from the C function. */
public final class ErrnoException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final int errno;

    public ErrnoException(Errno errno) {
        super(errno.name(), null, false, false);
        this.errno = errno.code();
    }

    public static void unless(boolean condition, Errno errno) {
        if (!condition) {
            throw new ErrnoException(errno);
        }
    }

    public static void unlessValid(boolean condition) {
        unless(condition, Errno.EINVAL);
    }
}
