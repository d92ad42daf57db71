package io.github.verbs4j.internal.calls;

import static io.github.verbs4j.internal.abi.Abi.EOPNOTSUPP;

import org.jspecify.annotations.Nullable;

/** A C function is missing, or has reported failure. The verbs layer turns this into a public exception. */
public final class CallFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Call call;
    private final int errno;
    private final long result;
    private final @Nullable String whyMissing;

    public CallFailure(Call call, int errno, long result) {
        this(call, errno, result, null);
    }

    private CallFailure(Call call, int errno, long result, @Nullable String whyMissing) {
        super(call.functionName() + " failed with errno " + errno);
        this.call = call;
        this.errno = errno;
        this.result = result;
        this.whyMissing = whyMissing;
    }

    static CallFailure unsupported(Call call, @Nullable String whyMissing) {
        return new CallFailure(call, EOPNOTSUPP(), 0, whyMissing);
    }

    public Call call() {
        return call;
    }

    public int errno() {
        return errno;
    }

    public long result() {
        return result;
    }

    /** The cause and the remedy, if a library or its function is not installed. */
    public @Nullable String whyMissing() {
        return whyMissing;
    }
}
