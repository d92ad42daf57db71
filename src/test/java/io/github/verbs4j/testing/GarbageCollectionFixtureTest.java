package io.github.verbs4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.Context;
import java.lang.ref.WeakReference;
import org.junit.jupiter.api.RepeatedTest;

class GarbageCollectionFixtureTest extends FabricTest {
    /** The second run shows that the Cleaner is paused again after a test has resumed it. */
    @RepeatedTest(2)
    void unreachableResourcesAreReleasedOnlyAfterCleanerResumes() throws InterruptedException {
        try (Context context = fabric.open()) {
            for (int i = 0; i < 999; i++) {
                context.allocatePd();
            }
            WeakReference<Object> lastPd = new WeakReference<>(context.allocatePd());
            System.gc();
            Thread.sleep(NO_EVENT_TIMEOUT);
            assertThat(lastPd.refersTo(null)).isTrue();
            assertThat(countObjects("pd")).isEqualTo(1000);
            GarbageCollection.collectAndWait();
            assertThat(countObjects("pd")).isZero();
        }
    }
}
