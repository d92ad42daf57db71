package io.github.verbs4j.bench;

import io.github.verbs4j.verbs.BufferPool;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;

/** Times each way of giving memory up, in an idle JVM and beside busy threads. */
final class Releasing {
    private static final int BYTES = 4096;
    private static final int BUSY_THREADS = 8;

    private Releasing() {}

    static void measure(Figures figures) throws Exception {
        try (Fabric fabric = Fabric.software()) {
            ProtectionDomain pd = fabric.open().allocatePd();
            BufferPool pool = pd.allocatePool(BYTES, 1);
            MemorySegment automatic = Arena.ofAuto().allocate(BYTES);
            for (int threads : new int[] {0, BUSY_THREADS}) {
                AtomicBoolean done = new AtomicBoolean();
                List<Thread> busy = new ArrayList<>();
                for (int i = 0; i < threads; i++) {
                    busy.add(Thread.ofPlatform().daemon().start(() -> {
                        while (!done.get()) {
                            Thread.onSpinWait();
                        }
                    }));
                }
                int samples = threads == 0 ? 20_001 : 101;
                String suffix = "_beside_" + threads + "_threads_us";
                figures.add("close_allocated" + suffix, medianMicros(samples, () -> pd.allocate(BYTES)));
                figures.add("close_registered" + suffix, medianMicros(samples, () -> pd.register(automatic)));
                figures.add("release_pooled" + suffix, medianMicros(samples, pool::take));
                done.set(true);
                for (Thread thread : busy) {
                    thread.join();
                }
            }
        }
    }

    private static double medianMicros(int samples, Callable<AutoCloseable> make) throws Exception {
        long[] nanos = new long[samples];
        for (int i = 0; i < samples; i++) {
            AutoCloseable made = make.call();
            long start = System.nanoTime();
            made.close();
            nanos[i] = System.nanoTime() - start;
        }
        Arrays.sort(nanos);
        return nanos[samples / 2] / 1e3;
    }
}
