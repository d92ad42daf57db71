package io.github.verbs4j.races;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.SendRequest;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;

/** A second thread starts to use a queue pair and its completion queue while the first is still using them. */
final class HandOverRace {
    private static final int EACH = 200;

    private final RaceResources resources;
    private final AtomicIntegerArray completions = new AtomicIntegerArray(2 * EACH);
    private final AtomicInteger completed = new AtomicInteger();
    private final CompletionHandler handler = this::count;

    private HandOverRace(RaceResources resources) {
        this.resources = resources;
    }

    static void run(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            HandOverRace both = new HandOverRace(resources);
            both.post(0, EACH / 2);
            Future<Boolean> successor = runner.onUserThread(() -> {
                both.post(EACH, 2 * EACH);
                return true;
            });
            both.post(EACH / 2, EACH);
            successor.get(FabricTest.TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            while (both.completed.get() < 2 * EACH) {
                assertThat(resources.cq.poll(both.handler, RaceResources.DEPTH, FabricTest.TEST_TIMEOUT))
                        .as("the last completions")
                        .isPositive();
            }
        }
    }

    private void post(int firstId, int endId) {
        SendRequest request = new SendRequest()
                .write(resources.target, 0)
                .from(resources.region, RaceResources.BYTES, RaceResources.BYTES);
        for (int id = firstId; id < endId; ) {
            if (resources.qp.tryPost(request.id(id))) {
                id++;
            } else {
                LockSupport.parkNanos(1_000);
            }
            resources.cq.poll(handler, RaceResources.DEPTH);
        }
    }

    private void count(CompletionView completion) {
        if (completions.incrementAndGet((int) completion.orThrow().id()) != 1) {
            throw new AssertionError("request " + completion.id() + " completed twice");
        }
        completed.incrementAndGet();
    }
}
