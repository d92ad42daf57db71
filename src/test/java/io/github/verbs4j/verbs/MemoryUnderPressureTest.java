package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.lifetime.Mapping;
import io.github.verbs4j.internal.lifetime.ScopePin;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.logging.log4j.Logger;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Registering and releasing memory at the limits of the kernel and of the JVM. */
class MemoryUnderPressureTest {
    @Test
    @Tag("long")
    void twoHundredThousandSmallRegionsCloseInAnyOrder() throws IOException {
        try (Fabric fabric = Fabric.software()) {
            SmallRegionsTest.closeEveryOther(fabric, 200_000);
        }
    }

    @Test
    @Tag("long")
    void aFullHeapLeavesNoArenaHeldAndNoDomainBusy() {
        try (ChildProcess child =
                ChildProcess.startJava("-Xmx16m", "-XX:+UseSerialGC", "-XX:-UseTLAB", FullHeapMain.class.getName())) {
            child.awaitSuccess();
        }
    }

    /** Frees a little more of a full heap before each attempt, so that each fails at a later allocation. */
    static final class FullHeapMain {
        private static Object @Nullable [] ballast;

        private FullHeapMain() {}

        public static void main(String[] arguments) {
            Fabric fabric = Fabric.software();
            ProtectionDomain pd = fabric.open().allocatePd();
            Arena[] arenas = new Arena[400];
            MemorySegment[] segments = new MemorySegment[arenas.length];
            for (int i = 0; i < arenas.length; i++) {
                arenas[i] = Arena.ofShared();
                segments[i] = arenas[i].allocate(64);
            }
            pd.register(segments[0]).close();
            int failed = 0;
            @Nullable MemoryRegion registered = null;
            while (registered == null) {
                fillHeap();
                for (int i = 0; i < failed && ballast != null; i++) {
                    ballast = (Object[]) ballast[0];
                }
                try {
                    registered = pd.register(segments[failed]);
                } catch (OutOfMemoryError expected) {
                    failed++;
                }
            }
            ballast = null;

            assertThat(failed).isGreaterThan(10);
            for (MemorySegment segment : segments) {
                pd.register(segment).close();
            }
            fabric.close();
            assertThat(stillHeld(List.of(arenas))).isZero();
        }

        private static void fillHeap() {
            for (int length = ballast == null ? 1 << 16 : 1; length > 0; length /= 16) {
                try {
                    while (true) {
                        Object[] link = new Object[length];
                        link[0] = ballast;
                        ballast = link;
                    }
                } catch (OutOfMemoryError full) {
                    // Smaller arrays may still fit.
                }
            }
        }
    }

    private static int stillHeld(List<Arena> arenas) {
        int held = 0;
        for (Arena arena : arenas) {
            try {
                arena.close();
            } catch (IllegalStateException pinned) {
                held++;
            }
        }
        return held;
    }

    @Test
    void stackOverflowAtAnyDepthLeavesAllocatorAndPinsWorking() {
        try (ChildProcess child = ChildProcess.startJava("-Xint", "-Xss256k", OverflowMain.class.getName())) {
            child.awaitSuccess();
        }
    }

    /** Calls the mechanisms directly, so that no check of the stack's room in the public methods hides them. */
    static final class OverflowMain {
        private OverflowMain() {}

        public static void main(String[] arguments) throws InterruptedException {
            List<Mapping> kept = new ArrayList<>(10_000);
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(64);
            List<Runnable> steps = List.of(
                    () -> kept.add(Mapping.anonymous(64, false)),
                    () -> Mapping.anonymous(64, false).release(),
                    () -> ScopePin.hold(segment).run());
            for (Runnable step : steps) {
                step.run();
                assertThat(overflowsUntilItFits(step)).isGreaterThan(3);
            }

            Thread other = Thread.ofPlatform().start(() -> {
                for (int i = 0; i < 200; i++) {
                    steps.forEach(Runnable::run);
                }
            });
            other.join();
            assertThat(kept)
                    .hasSizeGreaterThan(200)
                    .extracting(Mapping::address)
                    .doesNotHaveDuplicates();
            Runnable release = ScopePin.hold(segment);
            assertThat(stillHeld(List.of(arena))).isOne();
            release.run();
        }

        /** Tries the step in each frame on the way back from an overflow, and returns how many tries failed. */
        private static int overflowsUntilItFits(Runnable step) {
            int[] failures = {0};
            descend(step, failures);
            return failures[0];
        }

        @SuppressWarnings("InfiniteRecursion") // It is meant to overflow.
        private static void descend(Runnable step, int[] failures) {
            try {
                descend(step, failures);
            } catch (StackOverflowError e) {
                failures[0]++;
                step.run();
            }
        }
    }

    @Test
    void anArenaThatWasRegisteredDoesNotKeepTheClassLoader() throws Exception {
        WeakReference<ClassLoader> loader = runInOwnLoader();
        Await.collectGarbageUntil("the class loader is collected", () -> loader.refersTo(null));
    }

    private static WeakReference<ClassLoader> runInOwnLoader() throws Exception {
        URL[] path = {locationOf(Fabric.class), locationOf(Application.class), locationOf(Logger.class)};
        try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
            Object application = loader.loadClass(Application.class.getName())
                    .getConstructor()
                    .newInstance();
            assertThat(((Callable<?>) application).call()).isEqualTo(loader);
            return new WeakReference<>(loader);
        }
    }

    private static URL locationOf(Class<?> type) {
        return type.getProtectionDomain().getCodeSource().getLocation();
    }

    public static final class Application implements Callable<ClassLoader> {
        @Override
        public ClassLoader call() {
            try (Arena arena = Arena.ofShared();
                    Fabric fabric = Fabric.software()) {
                ProtectionDomain pd = fabric.open().allocatePd();
                pd.register(arena.allocate(64));
                pd.allocate(64);
                return Fabric.class.getClassLoader();
            }
        }
    }
}
