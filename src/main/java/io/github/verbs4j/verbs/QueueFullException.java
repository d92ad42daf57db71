package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;

/** A work queue had no room for a request. The queue is unharmed; the {@code tryPost} methods report this as a result. */
public final class QueueFullException extends VerbsException {
    private static final long serialVersionUID = 1L;

    /** How many requests were posted. */
    private final int accepted;

    QueueFullException(Call call, int accepted, String cause) {
        super(call.functionName(), Errno.ENOMEM.code(), cause);
        this.accepted = accepted;
    }

    /** Returns how many requests at the head of the list were posted. */
    public int accepted() {
        return accepted;
    }
}
