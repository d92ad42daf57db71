package io.github.verbs4j.verbs;

/** A work request completed with an error. Thrown by {@code orThrow()}. */
public final class FailedCompletionException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The failed request's id. */
    private final long id;

    /** How the request failed. */
    private final CompletionStatus status;

    /** The number of the local queue pair. Zero if the serialised form is from a version without it. */
    private final int queuePairNumber;

    /** The vendor's own code. Zero if the serialised form is from a version without it. */
    private final int vendorError;

    FailedCompletionException(CompletionFields completion) {
        super("request " + completion.id() + " on QP " + completion.queuePairNumber() + " failed with "
                + completion.status() + ": " + completion.status().description()
                + (completion.vendorError() == 0
                        ? ""
                        : " (vendor error 0x" + Integer.toHexString(completion.vendorError()) + ")"));
        id = completion.id();
        status = completion.status();
        queuePairNumber = completion.queuePairNumber();
        vendorError = completion.vendorError();
    }

    /** Returns the id of the request. */
    public long id() {
        return id;
    }

    /** Returns how the request ended. */
    public CompletionStatus status() {
        return status;
    }

    /** Returns the number of the local queue pair that the request was for. */
    public int queuePairNumber() {
        return queuePairNumber;
    }

    /** Returns the vendor's own code for the failure, or zero if the device gave none. */
    public int vendorError() {
        return vendorError;
    }
}
