package io.github.verbs4j.jvm;

import io.github.verbs4j.testing.BackgroundTask;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs an action once, a chosen number of frames away from a stack overflow. */
final class StackDepth {
    /** The thread outlives each overflow, so its end cannot release anything. */
    private static final ExecutorService THREAD = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().daemon().stackSize(256 << 10).factory());

    private final BackgroundTask.Action action;
    private int framesToUnwind;
    private boolean completed;

    private StackDepth(int freeFrames, BackgroundTask.Action action) {
        framesToUnwind = freeFrames;
        this.action = action;
    }

    /** Returns false if {@code action} overflowed the stack. */
    static boolean tryRun(int freeFrames, BackgroundTask.Action action) throws Exception {
        StackDepth depth = new StackDepth(freeFrames, action);
        return THREAD.submit(() -> {
                    depth.recurse();
                    return depth.completed;
                })
                .get();
    }

    /** Returns about how many free frames {@code action} needs. */
    static int countRequiredFrames(BackgroundTask.Action action) throws Exception {
        int frames = 16;
        while (!tryRun(frames, action)) {
            frames += frames / 4;
        }
        return frames;
    }

    @SuppressWarnings("InfiniteRecursion") // The overflow ends it.
    private void recurse() throws Exception {
        try {
            recurse();
        } catch (StackOverflowError overflow) {
            if (framesToUnwind-- > 0) {
                throw overflow;
            }
            try {
                action.run();
                completed = true;
            } catch (StackOverflowError expected) {
                completed = false;
            }
        }
    }
}
