package io.github.verbs4j.jvm;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each sweep has a JVM of its own, in which the first call of every kind still has classes to load and functions to link. */
class JvmErrorTest extends ContractTest {
    @Test
    void stackOverflowAtAnyDepthOfAnyCallLeavesTheRestWorking() {
        assertThat(sweep("stack")).contains("survived");
    }

    @Test
    @Tag("long")
    void aFullHeapAtAnyPointOfAnyCallLeavesTheRestWorking() {
        Assumptions.assumeFalse(TestFabric.getName().equals("strict"), "the plain software device has the same code");
        Assumptions.assumeFalse(TestFabric.isVm(), "thousands of collections take too long under emulation");
        assertThat(sweep("heap")).contains("survived");
    }

    @Test
    @Needs(Capability.RC)
    void theLibrarysThreadsOutliveAFullHeap() {
        Assumptions.assumeFalse(TestFabric.isVm(), "the mlx5 model shows the same, in a tenth of the time");
        assertThat(sweep("threads")).contains("survived");
    }

    private static String sweep(String kind) {
        try (ChildProcess child = ChildProcess.startMain(
                List.of("env", "JDK_JAVA_OPTIONS=-Xmx24m -XX:MarkSweepDeadRatio=0 -XX:MaxJavaStackTraceDepth=40"),
                Sweep.class,
                kind)) {
            String output = child.awaitSuccess();
            assertThat(output).doesNotContain("ERROR", "UncaughtExceptionHandler");
            return output;
        }
    }

    static final class Sweep {
        /** Emulation is slow, so a guest takes only what the mlx5 model lacks. */
        private static final List<Calls> KINDS =
                TestFabric.isVm() ? List.of(Calls.CONNECTING) : List.of(Calls.values());

        private Sweep() {}

        public static void main(String[] arguments) throws Exception {
            Fabric fabric = TestFabric.open();
            Context context = PairFixture.getLoopbackContext(fabric);
            Shortage shortage = arguments[0].equals("stack")
                    ? Shortage.ofStack()
                    : Shortage.ofHeap(Long.getLong("verbs4j.test.seed", 1), 1);
            if (arguments[0].equals("threads")) {
                starveThreads(fabric, context, (HeapShortage) shortage);
            } else {
                if (shortage.mayLoseResources()) {
                    // A class whose initialiser meets a full heap is lost, be it ours or the JDK's. All kinds come
                    // first, since
                    // one kind's failure can make a thread of ours use another's classes.
                    for (Calls calls : KINDS) {
                        calls.run(context, Shortage.none());
                    }
                }
                for (Calls calls : KINDS) {
                    calls.run(context, shortage);
                }
                assertThat(shortage.errors).hasValueGreaterThan(100);
            }
            for (Calls calls : KINDS) {
                calls.run(context, Shortage.none());
            }
            assertCleanerWorks(fabric);
            try {
                fabric.close();
                int leaked = TestFabric.getObjectCounts(fabric).orElse(Map.of()).values().stream()
                        .mapToInt(Integer::intValue)
                        .sum();
                assertThat(leaked)
                        .as("objects left after %s errors", shortage.errors)
                        .isLessThanOrEqualTo(shortage.mayLoseResources() ? (int) shortage.errors() / 50 : 0);
            } catch (VerbsException heldByALeak) {
                // The JVM makes a segment of the pointer that C returns, and a heap that is full just then loses the
                // object.
                assertThat(shortage.mayLoseResources()).as("%s", heldByALeak).isTrue();
                assertThat(heldByALeak.errnoName()).isEqualTo("EBUSY");
                assertThat(fabric.resources())
                        .as("the parents of one or two leaked objects")
                        .hasSizeLessThanOrEqualTo(6);
            }
            System.out.println("survived " + shortage.errors + " errors");
        }

        /** A notification comes while the heap is full, for a thread that was asleep before. */
        private static void starveThreads(Fabric fabric, Context context, HeapShortage heap) throws Exception {
            for (Calls calls : Calls.values()) {
                calls.run(context, Shortage.none());
            }
            Optional<Listener> listener = Capability.CONNECTION_MANAGER.isPresent()
                    ? Optional.of(Listener.bind(fabric, CmEvents.getEphemeralAddress()))
                    : Optional.empty();
            QueuePairFixture side = new QueuePairFixture(context).createLoopback(QueuePairSpec.reliable());
            SendRequest write = new SendRequest().write(side.memory.remote(), 8).from(side.memory, 0, 8);
            side.postAndWait(write).orThrow();
            assertThat(side.cq.poll(Duration.ofMillis(1))).isEmpty();
            Set<Thread> before = ourThreads();

            // Longer than any of them sleeps.
            heap.hold(() -> side.qp.post(write), 1200);

            assertThat(before).isNotEmpty().allMatch(Thread::isAlive);
            side.cq.close();
            listener.ifPresent(Listener::close);
        }

        /** Those of the software device that come and go with its work are left out. */
        private static Set<Thread> ourThreads() {
            return Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().matches("verbs4j-.*(events|wire)"))
                    .collect(Collectors.toSet());
        }

        private static void assertCleanerWorks(Fabric fabric) throws InterruptedException {
            GarbageCollection.collectAndWait();
            int before = fabric.resources().size();
            fabric.open().allocatePd();
            Await.collectGarbageUntil(
                    "a dropped domain and its context are released",
                    () -> fabric.resources().size() <= before);
        }
    }
}
