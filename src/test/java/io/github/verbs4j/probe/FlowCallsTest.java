package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.FlowCounters;
import io.github.verbs4j.verbs.FlowRule;
import io.github.verbs4j.verbs.PacketFlow;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.VerbsException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Flow rules and counters, against driver/flows.c. */
class FlowCallsTest extends RecordedTest {
    @BeforeEach
    void openDevice() {
        open();
    }

    @Test
    void taggedUdpInAVlan() {
        steer(FlowRule.builder()
                .ethernet()
                .destination("01:00:5e:01:02:03")
                .source("02:11:22:33:44:55/24")
                .etherType(0x0800)
                .vlan(300)
                .ipv4()
                .source("10.17.0.9/12")
                .destination("239.1.2.3")
                .udp()
                .sourcePort(1234)
                .destinationPort(50003, 0xFFF8)
                .tag(0xABCDEF)
                .priority(3)
                .passOn(true)
                .build());
        assertSameAsC();
    }

    @Test
    void countedAndDroppedTcpOverIpv6() {
        try (FlowCounters counters = context.createFlowCounters();
                QueuePair raw = readyQueuePair(QueuePairSpec.rawPacket());
                PacketFlow _ = raw.createFlow(FlowRule.builder()
                        .ipv6()
                        .source("2001:db8::7/33")
                        .destination("fd00::1")
                        .tcp()
                        .destinationPort(443)
                        .count(counters)
                        .drop(true)
                        .build())) {
            FlowCounters.Reading reading = counters.read();
            saw("packets", reading.packets());
            saw("bytes", reading.bytes());
        }
        assertSameAsC();
    }

    @Test
    void sniffer() {
        steer(FlowRule.sniffer());
        assertSameAsC();
    }

    @Test
    void aRuleThatCannotWorkNeverReachesTheProvider() {
        FlowCounters foreign = fabric.open("recorder0").createFlowCounters();
        FlowCounters closed = context.createFlowCounters();
        closed.close();
        QueuePair raw = readyQueuePair(QueuePairSpec.rawPacket());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> readyQueuePair(QueuePairSpec.reliable()).createFlow(FlowRule.sniffer()))
                .withMessageContainingAll("RC QP", "RAW_PACKET");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> raw.createFlow(FlowRule.builder().count(foreign).build()))
                .withMessageContaining("another context");
        assertThatExceptionOfType(ClosedResourceException.class)
                .isThrownBy(
                        () -> raw.createFlow(FlowRule.builder().count(closed).build()));
        assertThat(foreign.read()).isEqualTo(new FlowCounters.Reading(0, 0));
        assertThat(recorder.functions()).doesNotContain("create_flow", "read_counters");
    }

    @ParameterizedTest
    @CsvSource({"EPERM, CAP_NET_RAW", "ENOMEM, no priority 99", "EOPNOTSUPP, lacks flow steering"})
    void aRefusalNamesItsCause(Errno errno, String cause) {
        set("flow_errno", errno.code());
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> steer(FlowRule.builder().priority(99).build()))
                .withMessageContainingAll("ibv_create_flow", cause);
    }

    private void steer(FlowRule rule) {
        try (QueuePair raw = readyQueuePair(QueuePairSpec.rawPacket())) {
            raw.createFlow(rule).close();
        }
    }
}
