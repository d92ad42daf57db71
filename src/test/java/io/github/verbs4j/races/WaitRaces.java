package io.github.verbs4j.races;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;

/** Waits with no timeout against a close, so that a lost wake-up is a hang. */
final class WaitRaces {
    private WaitRaces() {}

    static void completionAgainstQueue(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner)) {
            runner.race(
                    resources, resources::poll, resources.cq::take, ClosedResourceException.class, resources.cq::close);
        }
    }

    static void notificationAgainstChannel(RaceRunner runner) throws Exception {
        try (CompletionChannel channel = runner.context.createCompletionChannel()) {
            CompletionQueue cq = CompletionQueues.create(
                    runner.context,
                    CompletionQueueSpec.builder(RaceResources.DEPTH)
                            .channel(channel)
                            .build());
            cq.arm();
            runner.raceWait(channel::take, channel::close);
            assertThat(cq.isOpen()).isFalse();
        }
    }

    static void eventAgainstContext(RaceRunner runner) throws Exception {
        try (Context context = runner.fabric.open()) {
            runner.raceWait(context::takeEvent, context::close);
        }
    }
}
