package io.github.verbs4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.Fabric;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/**
 * Opens a fabric for each test, and asserts that closing it leaks no native object. Unreachable handles stay open until
 * then, unless the test resumes the Cleaner through {@link GarbageCollection}.
 */
public abstract class FabricTest {
    /** The timeout for an expected event. It never expires in a passing test, so it can be long. */
    public static final Duration TEST_TIMEOUT = Duration.ofMinutes(2);

    /** How long to wait before asserting that an event did not occur. */
    public static final Duration NO_EVENT_TIMEOUT = Duration.ofMillis(100);

    protected Fabric fabric;

    /** Returns the software fabric, for features that Soft-RoCE lacks. */
    protected Fabric createFabric() {
        return Fabric.software();
    }

    @BeforeEach
    void openFabric() {
        GarbageCollection.pauseCleaner();
        fabric = createFabric();
    }

    @AfterEach
    void closeFabric() {
        fabric.close();
        TestFabric.getObjectCounts(fabric)
                .ifPresent(objectCounts -> assertThat(objectCounts)
                        .as("native objects leaked after closing the fabric")
                        .allSatisfy((_, count) -> assertThat(count).isZero()));
    }

    protected final int countObjects(String objectType) {
        return TestFabric.countObjects(fabric, objectType);
    }
}
