package io.github.verbs4j.jvm;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Fabric;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;

/** As an application server would: loads the library in a class loader of its own, uses it, and drops the loader. */
class UnloadingTest extends ContractTest {
    @Test
    void closingTheLastFabricLeavesNoThreadDescriptorOrClassLoader() {
        Assumptions.assumeFalse(TestFabric.isVm(), "loading the library twice takes too long under emulation");
        // The JDK keeps method handles in soft caches, which a JVM clears before it runs out of memory.
        try (ChildProcess child = ChildProcess.startMain(
                List.of("env", "JDK_JAVA_OPTIONS=-XX:SoftRefLRUPolicyMSPerMB=0"), Server.class)) {
            assertThat(child.awaitSuccess()).contains("unloaded");
        }
    }

    static final class Server {
        private Server() {}

        public static void main(String[] arguments) throws Exception {
            // This loader opens its jars as it needs them, which may be late. Looking for what none has opens them all
            // now.
            assertThat(ClassLoader.getSystemResource("absent")).isNull();
            // The first run opens what the JDK and the C libraries then keep.
            deployAndUnload();
            long descriptors = descriptors();
            deployAndUnload();
            Await.waitUntil("no descriptor is left", () -> descriptors() <= descriptors);
            System.out.println("unloaded");
        }

        private static void deployAndUnload() throws Exception {
            WeakReference<ClassLoader> loader = deploy();
            Await.waitUntil(
                    "our threads have ended",
                    () -> Thread.getAllStackTraces().keySet().stream()
                            .noneMatch(thread -> thread.getName().startsWith("verbs4j")));
            Await.waitUntil("the class loader is collected", () -> {
                System.gc();
                return loader.refersTo(null);
            });
        }

        private static WeakReference<ClassLoader> deploy() throws Exception {
            List<URL> path = new ArrayList<>();
            for (String entry : System.getProperty("java.class.path").split(":", -1)) {
                path.add(Path.of(entry).toUri().toURL());
            }
            try (URLClassLoader loader =
                    new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
                Callable<?> application = (Callable<?>) loader.loadClass(Application.class.getName())
                        .getConstructor()
                        .newInstance();
                FutureTask<?> task = new FutureTask<>(application);
                Thread thread = new Thread(task);
                thread.setContextClassLoader(loader);
                thread.start();
                task.get();
                return new WeakReference<>(loader);
            }
        }

        private static long descriptors() {
            return requireNonNull(new File("/proc/self/fd").list()).length;
        }
    }

    /** Starts each of the library's threads, pins an arena, and has the software device make upcall stubs. */
    public static final class Application implements Callable<Boolean> {
        @Override
        public Boolean call() throws Exception {
            try (Arena arena = Arena.ofShared();
                    Fabric fabric = TestFabric.open()) {
                QueuePairFixture side = Capability.RC.isPresent()
                        ? PairFixture.open(fabric).client()
                        : new QueuePairFixture(fabric.open());
                side.pd.register(arena.allocate(64));
                side.pd.context().unsafeNativeHandle();
                side.pd.context().eventFileDescriptor();
                return side.cq.poll(Duration.ofMillis(1)).isEmpty();
            }
        }
    }
}
