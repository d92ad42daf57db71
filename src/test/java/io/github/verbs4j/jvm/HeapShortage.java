package io.github.verbs4j.jvm;

import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Fills the heap, and gives some of it back after each failed call. It needs the serial collector, which wastes none. */
final class HeapShortage extends Shortage {
    private final SplittableRandom random;
    private final int oneCallIn;

    /** A chain of arrays with the smallest first, each holding the next in its first element. */
    private Object @Nullable [] ballast;

    /** Each full heap costs several collections, so it may starve only a random share of the calls. */
    HeapShortage(long seed, int oneCallIn) {
        this.oneCallIn = oneCallIn;
        random = new SplittableRandom(seed);
        // Only failures need these, and a class of the JDK that is first used on a full heap is lost too.
        var _ = "%d".formatted(Locale.getDefault(Locale.Category.FORMAT).hashCode());
    }

    @Override
    <T> T sweep(Callable<T> call) throws Exception {
        if (random.nextInt(oneCallIn) != 0) {
            return call.call();
        }
        double growth = 1.5 + random.nextDouble();
        double bytes = 24 + random.nextInt(64);
        try {
            fill();
            while (true) {
                try {
                    return call.call();
                } catch (OutOfMemoryError full) {
                    if (ballast == null) {
                        throw full;
                    }
                    errors.incrementAndGet();
                    release(bytes);
                    bytes *= growth;
                }
            }
        } finally {
            ballast = null;
        }
    }

    /** Keeps the heap full for a while, after starting something that the library's threads must then deal with. */
    void hold(Runnable start, long millis) throws InterruptedException {
        Thread.sleep(1);
        try {
            fill();
            try {
                start.run();
            } catch (OutOfMemoryError full) {
                errors.incrementAndGet();
            }
            Thread.sleep(millis);
        } finally {
            ballast = null;
        }
    }

    private void fill() {
        // Kept back from the large arrays, so that the heap's last part is in small ones.
        Object[] reserve = new Object[16 << 10];
        grow(64 << 10);
        grow(1 << 10);
        reserve[0] = reserve;
        reserve = null;
        grow(1);
    }

    private void grow(int length) {
        try {
            while (true) {
                Object[] more = new Object[length];
                more[0] = ballast;
                ballast = more;
            }
        } catch (OutOfMemoryError full) {
            // That is the aim.
        }
    }

    private void release(double bytes) {
        for (long freed = 0; freed < bytes && ballast != null; ballast = (Object[]) ballast[0]) {
            freed += 20 + 4L * ballast.length;
        }
    }

    @Override
    boolean mayLoseResources() {
        return true;
    }
}
