package io.github.verbs4j.internal.software;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.entry;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PortCounters;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SoftPortCountersTest extends FabricTest {
    private static List<Long> traffic(Context context, int port) {
        PortCounters counters = context.counters(port);
        return Stream.of(
                        counters.sentBytes(),
                        counters.sentPackets(),
                        counters.receivedBytes(),
                        counters.receivedPackets())
                .map(OptionalLong::orElseThrow)
                .toList();
    }

    @Test
    void eachFabricCountsWhatItsOwnPortSentAndReceived() throws Exception {
        try (Fabric other = Fabric.software()) {
            Context near = fabric.open();
            Context far = other.open();
            QueuePairFixture here = new QueuePairFixture(near).createQueuePair(QueuePairSpec.reliable());
            QueuePairFixture there = new QueuePairFixture(far).createQueuePair(QueuePairSpec.reliable());
            here.connectTo(there);
            there.postReceive(1, 0, 8);

            here.postAndWait(here.prepareSend(0, "hello")).orThrow();
            here.postAndWait(new SendRequest().from(here.memory, 0, 4097).write(there.memory.remote(), 0))
                    .orThrow();
            here.postAndWait(new SendRequest().read(there.memory.remote(), 0).into(here.memory, 0, 10_000))
                    .orThrow();

            assertThat(traffic(near, 1)).containsExactly(4102L, 4L, 10_000L, 3L);
            assertThat(traffic(far, 1)).containsExactly(10_000L, 3L, 4102L, 4L);
            assertThat(traffic(near, 2)).containsOnly(0L);
        }
    }

    @Test
    void errorsAreCounted() throws Exception {
        Context context = fabric.open();
        QueuePairFixture unready = loopback(context);
        assertThat(unready.postAndWait(unready.prepareSend(0, "early")).status())
                .isEqualTo(CompletionStatus.RNR_RETRY_EXCEEDED);
        QueuePairFixture refused = loopback(context);
        assertThat(refused.postAndWait(refused.prepareSend(0, "key").write(new RemoteRegion(0, 8, 1), 0))
                        .status())
                .isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);
        QueuePairFixture cutOff = loopback(context);
        fabric.faults().takePortDown(1);
        assertThat(cutOff.postAndWait(cutOff.prepareSend(0, "lost")).status())
                .isEqualTo(CompletionStatus.RETRY_EXCEEDED);

        assertThat(context.counters(1).byName())
                .contains(
                        entry("send_rnr_err", 1L),
                        entry("rcvd_rnr_err", 1L),
                        entry("retry_rnr_exceeded_err", 1L),
                        entry("resp_remote_access_errors", 1L),
                        entry("link_downed", 1L),
                        entry("retry_exceeded_err", 1L),
                        entry("tx_bytes", 8L));
    }

    private static QueuePairFixture loopback(Context context) {
        QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        side.qp.modify(QueuePairAttributes.toInit(side.qp).build());
        side.qp.modify(QueuePairAttributes.toReadyToReceive(side.qp, side.qp.endpoint())
                .build());
        side.qp.modify(QueuePairAttributes.toReadyToSend(side.qp)
                .rnrRetry(0)
                .retry(0)
                .ackTimeoutCode(1)
                .build());
        return side;
    }

    @Test
    void aRemovedDeviceHasNoCounters() {
        Context context = fabric.open();
        fabric.faults().removeDevice();
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> context.counters(1))
                .withMessageContainingAll("soft0", "EIO");
    }
}
