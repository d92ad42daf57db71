package io.github.verbs4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/** Creates the completion queues of contract tests, which are direct under {@code bin/stack-test --direct}. */
public final class CompletionQueues {
    /** Read from the environment, so that child JVMs inherit it. */
    public static final boolean DIRECT = System.getenv("VERBS4J_TEST_DIRECT") != null;

    private CompletionQueues() {}

    public static CompletionQueue create(Context context, int capacity) {
        return create(context, CompletionQueueSpec.builder(capacity).build());
    }

    /**
     * An extended {@code spec} is used unchanged. With {@link #DIRECT} on mlx5, asserts that any other gets the direct
     * path.
     */
    public static CompletionQueue create(Context context, CompletionQueueSpec spec) {
        if (!DIRECT || spec.extended()) {
            return context.createCq(spec);
        }
        CompletionQueue queue = context.createCq(spec.toBuilder().direct(true).build());
        if (context.device().name().startsWith("mlx5")) {
            assertThat(queue.whyNotDirect()).isEmpty();
        }
        return queue;
    }

    /** Skips a test that uses a feature that the direct path does not support. {@code DirectPathTest} lists those. */
    static final class SkipIfUnsupportedOnDirectPath implements TestExecutionExceptionHandler {
        @Override
        public void handleTestExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
            for (Throwable cause = thrown; DIRECT && cause != null; cause = cause.getCause()) {
                if (cause instanceof UnsupportedVerbException
                        && String.valueOf(cause.getMessage()).contains("direct(true) leaves out")) {
                    Assumptions.abort(cause.getMessage());
                }
            }
            throw thrown;
        }
    }
}
