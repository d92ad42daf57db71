package io.github.verbs4j.netty;

import io.github.verbs4j.internal.os.Log;
import io.netty.channel.Channel;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

/** Runs a task on a channel's event loop. Any thread may raise it, and raises that come before the task starts are merged. */
final class LoopSignal {
    private final Channel channel;
    private final Runnable task;
    private final Runnable onRejected;
    private final Runnable dispatch = this::dispatch;
    private final AtomicBoolean raised = new AtomicBoolean();

    /** If the loop takes no more tasks, {@code onRejected} runs on the raising thread. */
    LoopSignal(Channel channel, Runnable task, Runnable onRejected) {
        this.channel = channel;
        this.task = task;
        this.onRejected = onRejected;
    }

    void raise() {
        if (raised.compareAndSet(false, true)) {
            try {
                channel.eventLoop().execute(dispatch);
            } catch (RejectedExecutionException e) {
                raised.set(false);
                if (channel.isOpen()) {
                    Log.LOGGER.warn("Giving up {}, since its event loop has ended or its task queue is full", channel);
                }
                onRejected.run();
            }
        }
    }

    private void dispatch() {
        raised.set(false);
        if (channel.eventLoop().inEventLoop()) {
            task.run();
        } else {
            // The channel has moved to another loop since.
            raise();
        }
    }
}
