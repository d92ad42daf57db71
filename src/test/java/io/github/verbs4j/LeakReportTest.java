package io.github.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Leaks;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.ResourceInfo;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** In a JVM of its own, because the log remembers its sites for the life of the process. */
class LeakReportTest {
    private static final String LOGGED = "was never closed";

    /** Leaks three domains from one line, one from another, and a queue. */
    static final class LeakingMain {
        private LeakingMain() {}

        public static void main(String[] arguments) {
            List<ResourceInfo> heard = new CopyOnWriteArrayList<>();
            try (Fabric fabric = Fabric.software();
                    Context context = fabric.open();
                    Leaks _ = Leaks.listen(_ -> {
                        throw new AssertionError("a careless listener");
                    });
                    Leaks _ = Leaks.listen(heard::add)) {
                Leaks.listen(_ -> System.out.println("heard after closing")).close();
                context.allocatePd().close();
                for (int i = 0; i < 3; i++) {
                    context.allocatePd();
                }
                context.allocatePd();
                context.createCq(1);
                Await.collectGarbageUntil("all are released", () -> heard.size() == 5);
            }
            heard.forEach(leak -> System.out.println("heard " + leak.kind() + ": " + leak));
        }
    }

    private static List<String> run(boolean tracked) {
        try (ChildProcess child = ChildProcess.startJava(
                "-Dlog4j2.simplelogLevel=WARN", "-Dverbs4j.trackResources=" + tracked, LeakingMain.class.getName())) {
            return child.awaitSuccess().lines().toList();
        }
    }

    @Test
    void theLogTellsOfEachKindOnceAndNamesTheSwitchWhileAListenerHearsOfAll() {
        List<String> output = run(false);
        assertThat(output)
                .filteredOn(line -> line.contains(LOGGED))
                .hasSize(2)
                .allMatch(line -> line.contains("-Dverbs4j.trackResources=true"));
        assertThat(output)
                .filteredOn(line -> line.startsWith("heard PROTECTION_DOMAIN"))
                .hasSize(4);
        assertThat(output)
                .filteredOn(line -> line.startsWith("heard"))
                .hasSize(5)
                .noneMatch(line -> line.contains("created at"));
    }

    @Test
    void withTrackingTheLogTellsOfEachLineOnceWithItsStack() {
        List<String> output = run(true);
        assertThat(output).filteredOn(line -> line.contains(LOGGED)).hasSize(3);
        assertThat(output)
                .filteredOn(line -> line.contains("created here, by the thread \"main\""))
                .hasSize(3);
        assertThat(output)
                .filteredOn(line -> line.startsWith("heard"))
                .hasSize(5)
                .allMatch(line -> line.contains("created at " + LeakingMain.class.getName() + ".main"));
    }

    @Test
    void withTrackingAUseAfterCloseShowsWhereItWasClosedAndCreated() {
        System.setProperty("verbs4j.trackResources", "true");
        try (Fabric fabric = Fabric.software()) {
            Context context = fabric.open();
            ProtectionDomain pd = context.allocatePd();
            context.close();
            Throwable closed = catchThrowableOfType(ClosedResourceException.class, () -> pd.allocate(8))
                    .getCause();
            assertThat(closed).hasMessageStartingWith("closed here");
            assertThat(closed.getStackTrace())
                    .anyMatch(frame -> frame.toString().contains("verbs.Context.close"));
            assertThat(closed.getCause().getStackTrace())
                    .anyMatch(frame -> frame.getMethodName().equals("allocatePd"));
        } finally {
            System.clearProperty("verbs4j.trackResources");
        }
    }
}
