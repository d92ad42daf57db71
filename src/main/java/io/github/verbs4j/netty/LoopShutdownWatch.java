package io.github.verbs4j.netty;

import io.netty.channel.EventLoop;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs a task on an event loop when that starts to shut down. A loop closes only the channels in its own selector, and a
 * busy one can skip its shutdown hooks. But every loop begins by cancelling its scheduled tasks, so this keeps one there.
 */
final class LoopShutdownWatch {
    private static final long CENTURY_DAYS = 36_500;

    private final Runnable onShutdown;
    private volatile @Nullable Future<?> scheduled;

    LoopShutdownWatch(Runnable onShutdown) {
        this.onShutdown = onShutdown;
    }

    void start(EventLoop loop) {
        var task = loop.schedule(() -> {}, CENTURY_DAYS, TimeUnit.DAYS);
        scheduled = task;
        var _ = task.addListener(_ -> {
            // The field is null if stop() did the cancelling.
            if (scheduled != null) {
                onShutdown.run();
            }
        });
    }

    void stop() {
        Future<?> task = scheduled;
        scheduled = null;
        if (task != null) {
            task.cancel(false);
        }
    }
}
