package io.github.verbs4j.jvm;

import io.github.verbs4j.testing.BackgroundTask;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;

/** Makes a call with no room, and again with a little more each time, until the JVM lets it finish. */
public abstract class Shortage {
    /** The calls that ended in the JVM's error. */
    final AtomicLong errors = new AtomicLong();

    public final long errors() {
        return errors.get();
    }

    public static Shortage none() {
        return new Shortage() {
            @Override
            <T> T sweep(Callable<T> call) throws Exception {
                return call.call();
            }
        };
    }

    public static Shortage ofStack() {
        return new StackShortage();
    }

    /** It fills the whole heap, so nothing else in the JVM may be at work. */
    public static Shortage ofHeap(long seed, int oneCallIn) {
        return new HeapShortage(seed, oneCallIn);
    }

    abstract <T> T sweep(Callable<T> call) throws Exception;

    final void run(BackgroundTask.Action call) throws Exception {
        sweep(() -> {
            call.run();
            return true;
        });
    }

    /** Runs on the thread that sweeps, with no shortage. */
    void withRoom(BackgroundTask.Action calls) throws Exception {
        calls.run();
    }

    /**
     * Whether an error can interrupt the creation or a state transition of a resource, so that the resource leaks or a
     * repeated call is rejected. Those calls probe the stack first.
     */
    boolean mayLoseResources() {
        return false;
    }
}
