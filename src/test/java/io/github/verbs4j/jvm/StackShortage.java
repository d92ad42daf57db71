package io.github.verbs4j.jvm;

import io.github.verbs4j.testing.BackgroundTask;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Overflows a small stack, and makes the call from each frame on the way back. */
final class StackShortage extends Shortage {
    private static final int STACK_BYTES = 256 << 10;

    private static final class Descent<T> {
        private final Callable<T> call;
        private long overflows;

        Descent(Callable<T> call) {
            this.call = call;
        }

        @SuppressWarnings("InfiniteRecursion") // The overflow ends it.
        T descend() throws Exception {
            try {
                return descend();
            } catch (StackOverflowError deeper) {
                overflows++;
                return call.call();
            }
        }
    }

    /** The thread lives on, as one that caught the error would, so its locks are not freed by its end. */
    private final ExecutorService thread = Executors.newSingleThreadExecutor(Thread.ofPlatform()
            .daemon()
            .name("overflowing")
            .stackSize(STACK_BYTES)
            .factory());

    @Override
    void withRoom(BackgroundTask.Action calls) throws Exception {
        thread.submit(() -> {
                    calls.run();
                    return true;
                })
                .get();
    }

    @Override
    <T> T sweep(Callable<T> call) throws Exception {
        Descent<T> descent = new Descent<>(call);
        try {
            return thread.submit(descent::descend).get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Exception thrown ? thrown : e;
        } finally {
            errors.addAndGet(descent.overflows - 1);
        }
    }
}
