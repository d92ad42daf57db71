package io.github.verbs4j.netty;

import io.github.verbs4j.socket.internal.Stream;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A stream's close, which holds back the rest of Netty's until what was written is delivered. Only for the event loop. */
final class DrainingClose {
    private final Stream stream;
    private final int lingerSeconds;
    private @Nullable Runnable rest;
    private @Nullable Future<?> lingerTimeout;
    private boolean lingerExpired;

    /** Starts the close. */
    DrainingClose(Stream stream, int lingerSeconds) {
        this.stream = stream;
        this.lingerSeconds = lingerSeconds;
        if (lingerSeconds == 0) {
            stream.abort();
        } else {
            stream.close();
        }
    }

    /** Runs a task once the stream is closed: now, or in a later {@link #proceed}. */
    void then(EventLoop loop, Runnable task) {
        rest = task;
        proceed();
        if (rest != null && lingerSeconds > 0 && !loop.isShuttingDown()) {
            lingerTimeout = loop.schedule(this::giveUp, lingerSeconds, TimeUnit.SECONDS);
        }
    }

    /** If the stream is not closed yet, its observer is called when it is. */
    void proceed() {
        Runnable task = rest;
        if (task != null && stream.watch(Stream.CLOSED) != 0) {
            rest = null;
            if (lingerTimeout != null) {
                lingerTimeout.cancel(false);
            }
            task.run();
        }
    }

    private void giveUp() {
        lingerExpired = true;
        stream.abort();
    }

    void requireNothingLost() throws IOException {
        stream.finishClose();
        if (lingerExpired) {
            throw new SocketTimeoutException("the last bytes that were written may be lost: " + stream.remoteAddress()
                    + " did not take them within the SO_LINGER of " + lingerSeconds + " s");
        }
    }

    /** A loop that is shutting down may take no task later, so it has to wait. The stream's close timeout bounds that. */
    void finishBeforeEndOf(EventLoop loop) {
        try {
            // Behind the closes of the loop's other channels, so that all drain together.
            loop.execute(this::block);
        } catch (RejectedExecutionException e) {
            block();
        }
    }

    private void block() {
        Semaphore changed = new Semaphore(0);
        stream.observe(_ -> changed.release());
        while (stream.watch(Stream.CLOSED) == 0) {
            changed.acquireUninterruptibly();
        }
        proceed();
    }
}
