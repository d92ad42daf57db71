package io.github.verbs4j.races;

import io.github.verbs4j.testing.BackgroundTask.Action;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Runs close races. The calling thread closes a resource while a second thread, the user thread, is using it. */
public final class RaceRunner implements AutoCloseable {
    /** More than a guard needs to grant its bias. */
    private static final int WARM_STEPS = 80;

    /** A thread spins this long and then sleeps, because the other thread may need its processor or its carrier. */
    private static final long LONGEST_SPIN_NANOS = 80_000;

    /** Callbacks with which a test checks that the races reach the code that they are meant to test. */
    interface Observer {
        /** On the user thread, when it has taken its warm-up steps. */
        default void warmed(RaceResources resources) {}

        /** On the closing thread, just before the close. */
        default void closing() {}
    }

    final Fabric fabric;
    final Context context;

    /** Otherwise the device is iWARP, and {@link #context} is the connection manager's. */
    final boolean connectsByHand;

    final SplittableRandom random = new SplittableRandom(1);
    final MemorySegment memory = Arena.ofAuto().allocate(RaceResources.MEMORY_BYTES, RaceResources.MEMORY_BYTES);

    private final ExecutorService userThread;
    private final Observer observer;
    private long closes;

    /** The builder chooses whether the user thread is a platform or a virtual thread. */
    public RaceRunner(Fabric fabric, Thread.Builder kind) {
        this(fabric, kind, new Observer() {});
    }

    RaceRunner(Fabric fabric, Thread.Builder kind, Observer observer) {
        this.fabric = fabric;
        this.observer = observer;
        // Asked of this fabric and not of Capability, which knows nothing of the trap device.
        Context own = fabric.open();
        connectsByHand = own.device().transport() != Transport.IWARP;
        if (connectsByHand) {
            context = own;
        } else {
            own.close();
            context = PairFixture.getConnectionContext(fabric);
        }
        userThread = Executors.newSingleThreadExecutor(kind.factory());
    }

    /** How many closes have been raced. */
    long closes() {
        return closes;
    }

    <T> Future<T> onUserThread(Callable<T> work) {
        return userThread.submit(work);
    }

    /** Closes while the user thread repeats a step, which must succeed until it throws {@link ClosedResourceException}. */
    void race(RaceResources resources, Action step, Action close) throws Exception {
        race(resources, step, step, ClosedResourceException.class, close);
    }

    /** The step must be refused with exactly this class: never before the close begins, and always once it is over. */
    void race(RaceResources resources, Action warmUp, Action step, Class<? extends Exception> refusal, Action close)
            throws Exception {
        Round round = new Round();
        round.run(
                () -> {
                    for (int i = 0; i < WARM_STEPS; i++) {
                        warmUp.run();
                    }
                    observer.warmed(resources);
                    round.ready.countDown();
                    round.repeatUntilRefused(step, refusal);
                },
                close);
    }

    /** Closes during a wait that nothing else would end. */
    void raceWait(Action wait, Action close) throws Exception {
        Round round = new Round();
        raceOnce(round, () -> round.repeatUntilRefused(wait, ClosedResourceException.class), close);
    }

    /** Closes during a single call, which checks its own outcome. */
    void raceOnce(Action call, Action close) throws Exception {
        raceOnce(new Round(), call, close);
    }

    private static void raceOnce(Round round, Action call, Action close) throws Exception {
        round.run(
                () -> {
                    round.ready.countDown();
                    call.run();
                },
                close);
    }

    private final class Round {
        final CountDownLatch ready = new CountDownLatch(1);
        volatile boolean closing;
        volatile boolean closed;

        void run(Action use, Action close) throws Exception {
            Future<Boolean> outcome = onUserThread(() -> {
                try {
                    use.run();
                    return true;
                } finally {
                    ready.countDown();
                }
            });
            spin(LONGEST_SPIN_NANOS, () -> ready.getCount() == 0);
            ready.await();
            // Delay the close by up to 131 microseconds, on a log scale, because a post takes nanoseconds and a
            // handshake far longer.
            spin(random.nextLong(1L << random.nextInt(6, 18)), () -> false);
            closing = true;
            observer.closing();
            close.run();
            closed = true;
            spin(LONGEST_SPIN_NANOS / 4, outcome::isDone);
            outcome.get(FabricTest.TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            closes++;
        }

        void repeatUntilRefused(Action step, Class<? extends Exception> refusal) throws Exception {
            long start = System.nanoTime();
            for (int i = 1; ; i++) {
                boolean late = closed;
                try {
                    step.run();
                } catch (RuntimeException e) {
                    if (closing && e.getClass() == refusal) {
                        return;
                    }
                    throw e;
                }
                if (late) {
                    throw new AssertionError("a call succeeded after the close had returned");
                }
                long spent = i % 64 == 0 ? System.nanoTime() - start : 0;
                if (spent > LONGEST_SPIN_NANOS) {
                    LockSupport.parkNanos(Math.min(spent / 4, 1_000_000));
                }
            }
        }
    }

    private static void spin(long nanos, BooleanSupplier done) {
        long start = System.nanoTime();
        while (!done.getAsBoolean() && System.nanoTime() - start < nanos) {
            Thread.onSpinWait();
        }
    }

    @Override
    public void close() {
        userThread.shutdownNow();
        context.close();
    }
}
