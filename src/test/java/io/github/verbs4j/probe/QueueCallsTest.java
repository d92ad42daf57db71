package io.github.verbs4j.probe;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.MigrationState;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.XrcDomain;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** XRC and the settings of a queue pair, against driver/queues.c. */
class QueueCallsTest extends RecordedTest {
    @Test
    void xrcDomains() {
        open();
        context.openXrcDomain().close();
        context.openXrcDomain(folder.resolve("domain")).close();
        assertSameAsC();
    }

    /** The short table ends with the last slot that XRC needs. */
    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void xrcReceivingSide(int shortTable) {
        set("short_table", shortTable);
        open();
        try (XrcDomain domain = context.openXrcDomain();
                SharedReceiveQueue queue = pd.createXrcSrq(domain, cq, 40, 2);
                QueuePair created = domain.createQueuePair();
                QueuePair opened = domain.openQueuePair(created.number())) {
            saw("SRQ", queue.number());
            saw("QP", opened.number());
        }
        assertSameAsC();
    }

    @Test
    void everyAttributeWithAlternatePath() {
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
            queuePair.modify(QueuePairAttributes.builder()
                    .state(QueuePairState.SEND_QUEUE_DRAINED)
                    .currentState(QueuePairState.READY_TO_SEND)
                    .pathMtu(Mtu.MTU_512)
                    .migrationState(MigrationState.REARM)
                    .qkey(0x80010000)
                    .sendPsn(0xFEDCBA)
                    .receivePsn(0xABCDEF)
                    .peerQueuePairNumber(0x987654)
                    .access(Access.REMOTE_READ, Access.REMOTE_ATOMIC)
                    .pkeyIndex(1)
                    .port(1)
                    .notifyWhenDrained(true)
                    .initiatorDepth(9)
                    .responderResources(10)
                    .minRnrTimerCode(12)
                    .ackTimeoutCode(14)
                    .retry(5)
                    .rnrRetry(6)
                    .address(AddressVector.builder().lid(7).build())
                    .alternatePath(GLOBAL_PATH, 3, Duration.ofSeconds(1))
                    .build());
        }
        assertSameAsC();
    }

    @Test
    void closingInOrder() {
        open();
        region.close();
        cq.close();
        channel.close();
        pd.close();
        context.close();
        assertSameAsC();
    }

    @Test
    void rateLimitEceAndOrdering() {
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
            queuePair.limitRate(25_000_000, 100_000, 40_000);
            Ece offered = queuePair.ece();
            saw("vendor", offered.vendorId());
            saw("options", offered.options());
            saw(
                    "accepted",
                    queuePair.proposeEce(new Ece(offered.vendorId(), 0x1F5)).options());
            saw("writes in order", queuePair.isDataInOrder(Operation.WRITE));
            saw("reads in order", queuePair.isDataInOrder(Operation.READ));
            saw("sends in order", queuePair.isDataInOrder(Operation.SEND));
        }
        assertSameAsC();
    }
}
