package io.github.verbs4j.races;

import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.TestFabric;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RaceTest extends ContractTest {
    private static final int ROUNDS = TestFabric.isVm() ? 2 : 10;

    @ParameterizedTest
    @EnumSource
    void endsInSuccessOrTheDocumentedExceptionOnPlatformThreads(Race race) throws Exception {
        run(race, Thread.ofPlatform().daemon());
    }

    @ParameterizedTest
    @EnumSource
    void endsInSuccessOrTheDocumentedExceptionOnVirtualThreads(Race race) throws Exception {
        run(race, Thread.ofVirtual());
    }

    private void run(Race race, Thread.Builder kind) throws Exception {
        race.needs.forEach(Capability::assume);
        try (RaceRunner runner = new RaceRunner(fabric, kind)) {
            BackgroundTask.call(kind, () -> {
                        for (int i = 0; i < ROUNDS; i++) {
                            race.run(runner);
                        }
                        return true;
                    })
                    .join();
        }
    }
}
