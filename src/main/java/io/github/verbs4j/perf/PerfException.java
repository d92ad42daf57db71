package io.github.verbs4j.perf;

import org.jspecify.annotations.Nullable;

/** A {@link Perf} run cannot go on. The message is one line that gives the cause. */
public final class PerfException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    PerfException(String message) {
        super(message);
    }

    PerfException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
