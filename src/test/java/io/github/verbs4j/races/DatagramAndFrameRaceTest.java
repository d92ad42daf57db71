package io.github.verbs4j.races;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Frames;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.FlowRule;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.ReceiveWorkQueue;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closes against the posts of SRD, raw packets and work queues. Each step must succeed until it is refused as closed. */
class DatagramAndFrameRaceTest extends ContractTest {
    private static final int ROUNDS = 8;

    private interface Scenario {
        void run(RaceRunner runner, RaceResources resources) throws Exception;
    }

    private void repeat(Scenario scenario) throws Exception {
        try (RaceRunner runner = new RaceRunner(fabric, Thread.ofPlatform().daemon())) {
            for (int i = 0; i < ROUNDS; i++) {
                try (RaceResources resources = new RaceResources(runner)) {
                    scenario.run(runner, resources);
                }
            }
        }
    }

    private static void activate(RaceResources resources, QueuePairSpec.Builder spec) {
        resources.qp = resources.pd.createQueuePair(resources.spec(spec));
        resources.qp.activate();
        resources.requestsMayFail = true;
    }

    private static RdmaResource choose(String name, RaceResources resources, RdmaResource other) {
        return switch (name) {
            case "queuePair" -> resources.qp;
            case "completionQueue" -> resources.cq;
            case "domain" -> resources.pd;
            default -> other;
        };
    }

    @ParameterizedTest
    @ValueSource(strings = {"addressHandle", "queuePair", "completionQueue"})
    @Needs(Capability.SRD_READ)
    void anSrdReadAgainst(String closed) throws Exception {
        repeat((runner, resources) -> {
            activate(resources, QueuePairSpec.reliableDatagram());
            Endpoint self = resources.qp.endpoint();
            AddressHandle route = resources.pd.createAh(resources.qp.addressOf(self));
            resources
                    .request
                    .read(resources.pd.allocate(64, Access.REMOTE_READ).remote(), 0)
                    .into(resources.region, 0, RaceResources.BYTES)
                    .to(route, self.queuePairNumber(), self.qkey());
            runner.race(resources, resources::send, choose(closed, resources, route)::close);
        });
    }

    /** Closing the region unmaps the bytes that the provider copies. */
    @ParameterizedTest
    @ValueSource(strings = {"region", "queuePair", "domain"})
    @Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
    void aFrameAgainst(String closed) throws Exception {
        repeat((runner, resources) -> {
            activate(resources, QueuePairSpec.rawPacket());
            MemoryRegion frame = resources.pd.allocate(60);
            resources.request.from(frame);
            runner.race(resources, resources::sendList, choose(closed, resources, frame)::close);
        });
    }

    @Test
    @Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
    void tsoHeadersAgainstTheirArena() throws Exception {
        repeat((runner, resources) -> {
            activate(resources, QueuePairSpec.rawPacket().tsoHeaderBytes(64));
            Arena arena = Arena.ofShared();
            byte[] headers = Frames.buildTcpFrame("192.0.2.1", 1, "192.0.2.2", 2, 0);
            resources
                    .request
                    .tso(arena.allocateFrom(ValueLayout.JAVA_BYTE, headers), 1000)
                    .from(resources.region, 0, RaceResources.BYTES);
            runner.race(resources, resources::send, resources::send, IllegalStateException.class, arena::close);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"workQueue", "completionQueue", "domain"})
    @Needs(Capability.RAW_PACKET)
    void aReceiveAgainst(String closed) throws Exception {
        repeat((runner, resources) -> {
            ReceiveWorkQueue queue = resources.pd.createReceiveWorkQueue(resources.cq, 128);
            resources.pd.createRssQueuePair(List.of(queue));
            ReceiveRequest receive = new ReceiveRequest().into(resources.region);
            runner.race(resources, () -> queue.tryPost(receive), choose(closed, resources, queue)::close);
        });
    }

    @Test
    @Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
    void makingAndClosingAnRssQueuePairAgainstItsWorkQueue() throws Exception {
        repeat((runner, resources) -> {
            ReceiveWorkQueue queue = resources.pd.createReceiveWorkQueue(resources.cq, 128);
            runner.race(
                    resources,
                    () -> {},
                    () -> {
                        try (QueuePair spreader = resources.pd.createRssQueuePair(List.of(queue))) {
                            spreader.createFlow(FlowRule.builder().ethernet().build());
                        }
                    },
                    ClosedResourceException.class,
                    queue::close);
        });
    }
}
