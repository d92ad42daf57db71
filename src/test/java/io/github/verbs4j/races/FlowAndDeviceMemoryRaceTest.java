package io.github.verbs4j.races;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.verbs.DeviceMemory;
import io.github.verbs4j.verbs.FlowCounters;
import io.github.verbs4j.verbs.FlowRule;
import io.github.verbs4j.verbs.PacketFlow;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closes against the calls of flows, counters and device memory. Each step must succeed until it is refused. */
class FlowAndDeviceMemoryRaceTest extends ContractTest {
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

    /** Freeing the memory unmaps what the provider copies. */
    @ParameterizedTest
    @ValueSource(strings = {"write", "read", "register"})
    @Needs(Capability.DEVICE_MEMORY)
    void closingDeviceMemoryAgainst(String step) throws Exception {
        repeat((runner, resources) -> {
            DeviceMemory memory = resources.pd.context().allocateDeviceMemory(4096);
            MemorySegment page = MemorySegment.ofArray(new long[512]);
            runner.race(
                    resources,
                    switch (step) {
                        case "write" -> () -> memory.write(0, page);
                        case "read" -> () -> memory.read(0, page);
                        default ->
                            () -> resources
                                    .pd
                                    .registerDeviceMemory(memory, 0, 64)
                                    .close();
                    },
                    memory::close);
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
    void makingAndClosingAFlowAgainstItsQueuePairOrCounters(boolean closesCounters) throws Exception {
        repeat((runner, resources) -> {
            QueuePair raw = resources.pd.createQueuePair(resources.spec(QueuePairSpec.rawPacket()));
            try (FlowCounters counters = resources.pd.context().createFlowCounters()) {
                FlowRule rule = FlowRule.builder().udp().count(counters).build();
                runner.race(
                        resources, () -> raw.createFlow(rule).close(), closesCounters ? counters::close : raw::close);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Needs({Capability.RAW_PACKET, Capability.ISOLATED_NETWORK})
    void readingCountersAgainstThemOrTheirFlow(boolean closesCounters) throws Exception {
        repeat((runner, resources) -> {
            QueuePair raw = resources.pd.createQueuePair(resources.spec(QueuePairSpec.rawPacket()));
            try (FlowCounters counters = resources.pd.context().createFlowCounters()) {
                PacketFlow flow =
                        raw.createFlow(FlowRule.builder().udp().count(counters).build());
                if (closesCounters) {
                    runner.race(resources, counters::read, counters::close);
                } else {
                    runner.raceOnce(
                            () -> {
                                do {
                                    assertThat(counters.read().packets()).isZero();
                                } while (flow.isOpen());
                                assertThat(counters.read().packets()).isZero();
                            },
                            flow::close);
                }
            }
        });
    }
}
