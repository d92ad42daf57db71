package io.github.verbs4j.verbs;

/** The device, its provider, the installed library or the kernel lacks a feature. */
public final class UnsupportedVerbException extends VerbsException {
    private static final long serialVersionUID = 1L;

    /** Describes a C function that is missing or has declined. */
    public UnsupportedVerbException(String call, int errno, String likelyCause) {
        super(call, errno, likelyCause);
    }
}
