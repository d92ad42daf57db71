package io.github.verbs4j.internal.os;

import io.github.verbs4j.internal.abi.Abi;

/** The errno values that RDMA calls report. */
public enum Errno {
    EPERM(Abi.EPERM(), "operation not permitted"),
    ENOENT(Abi.ENOENT(), "no such file or entry"),
    EINTR(Abi.EINTR(), "interrupted"),
    EIO(Abi.EIO(), "input/output error"),
    EBADF(Abi.EBADF(), "bad file descriptor"),
    EAGAIN(Abi.EAGAIN(), "try again"),
    ENOMEM(Abi.ENOMEM(), "out of memory"),
    EACCES(Abi.EACCES(), "permission denied"),
    EFAULT(Abi.EFAULT(), "bad address"),
    EBUSY(Abi.EBUSY(), "resource busy"),
    EEXIST(Abi.EEXIST(), "already exists"),
    ENODEV(Abi.ENODEV(), "no such device"),
    EISDIR(Abi.EISDIR(), "is a directory"),
    EINVAL(Abi.EINVAL(), "invalid argument"),
    ENFILE(Abi.ENFILE(), "too many open files in the system"),
    EMFILE(Abi.EMFILE(), "too many open files"),
    ENOSPC(Abi.ENOSPC(), "no space left"),
    ENOSYS(Abi.ENOSYS(), "not implemented by the kernel"),
    ENODATA(Abi.ENODATA(), "no data"),
    EOVERFLOW(Abi.EOVERFLOW(), "overflow"),
    EPROTONOSUPPORT(Abi.EPROTONOSUPPORT(), "protocol not supported"),
    EOPNOTSUPP(Abi.EOPNOTSUPP(), "operation not supported"),
    EAFNOSUPPORT(Abi.EAFNOSUPPORT(), "address family not supported"),
    EADDRINUSE(Abi.EADDRINUSE(), "address in use"),
    EADDRNOTAVAIL(Abi.EADDRNOTAVAIL(), "address not available"),
    ENETDOWN(Abi.ENETDOWN(), "network is down"),
    ENETUNREACH(Abi.ENETUNREACH(), "network is unreachable"),
    ECONNRESET(Abi.ECONNRESET(), "connection reset"),
    EISCONN(Abi.EISCONN(), "already connected"),
    ENOTCONN(Abi.ENOTCONN(), "not connected"),
    ETIMEDOUT(Abi.ETIMEDOUT(), "timed out"),
    ECONNREFUSED(Abi.ECONNREFUSED(), "connection refused"),
    EHOSTUNREACH(Abi.EHOSTUNREACH(), "no route to host"),
    UNKNOWN(0, "no further detail");

    private final int code;
    private final String meaning;

    Errno(int code, String meaning) {
        this.code = code;
        this.meaning = meaning;
    }

    public int code() {
        return code;
    }

    public static Errno of(int code) {
        for (Errno errno : values()) {
            if (errno.code == code) {
                return errno;
            }
        }
        return UNKNOWN;
    }

    public static String nameOf(int code) {
        Errno errno = of(code);
        return errno == UNKNOWN ? "errno " + code : errno.name();
    }

    /** For example {@code EINVAL (invalid argument)}. */
    public static String describe(int code) {
        return nameOf(code) + " (" + of(code).meaning + ")";
    }
}
