package io.github.verbs4j.jvm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** If HotSpot cannot reallocate the objects that C2 has scalar-replaced, it skips {@code finally} blocks. */
@Tag("long")
class ReallocationFailureTest {
    private static int failureCount;

    @Test
    void closeReturnsAfterCallsSkippedTheirFinallyBlocks() {
        try (ChildProcess child = ChildProcess.startJava(
                "-Xmx16m",
                "-XX:+UseSerialGC",
                "-XX:MarkSweepDeadRatio=0",
                "-Xbatch",
                getClass().getName())) {
            String output = child.awaitSuccess();
            assumeFalse(output.contains("failureCount=0"), "this JVM replaced no object in the call");
            assertThat(output).contains("closed");
        }
    }

    public static void main(String[] arguments) throws Exception {
        Fabric fabric = Fabric.software();
        Context context = fabric.open();
        for (int i = 0; i < 30_000; i++) {
            queryPort(context);
        }
        Shortage shortage = Shortage.ofHeap(1, 1);
        for (int i = 0; i < 8 && failureCount == 0; i++) {
            shortage.run(() -> {
                try {
                    queryPort(context);
                } catch (OutOfMemoryError e) {
                    failureCount += JvmErrors.isSynchronous(e) ? 0 : 1;
                    throw e;
                }
            });
        }
        // On another thread, while this one is still alive.
        BackgroundTask.run(fabric::close).join();
        System.out.println("closed; failureCount=" + failureCount);
    }

    private static void queryPort(Context context) {
        var _ = context.port(1);
    }
}
