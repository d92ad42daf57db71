package io.github.verbs4j.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Frames;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class MulticastFeedTest extends ContractTest {
    private static byte[] datagram(String group, int port, int bytes) {
        return Frames.buildUdpFrame("192.0.2.1", 4000, group, port, "x".repeat(bytes));
    }

    /** The frames come back through the model's port, and the socket joins the group on loopback. */
    @Test
    @Needs({Capability.RAW_PACKET, Capability.WALL_CLOCK, Capability.ISOLATED_NETWORK})
    void itPrintsItsOwnGroupsDatagramsWithTheirTimes() throws Exception {
        Context context = fabric.open();
        QueuePairFixture exchange = new QueuePairFixture(context.allocatePd(), context.createCq(8))
                .createQueuePair(QueuePairSpec.rawPacket());
        exchange.qp.activate();
        byte[] overstated = datagram(Example.GROUP, 5000, 30);
        overstated[Frames.TRANSPORT_OFFSET + 4] = 0x7F;
        Example feed = new Example("MulticastFeed", fabric, "lo", Example.GROUP, "5000", "3");
        feed.awaitJoined();

        for (byte[] frame : List.of(
                datagram(Example.GROUP, 5000, 5),
                datagram("239.1.2.4", 5000, 40),
                datagram(Example.GROUP, 5001, 50),
                overstated,
                Frames.insertVlanTag(datagram(Example.GROUP, 5000, 200), 7),
                datagram(Example.GROUP, 5000, 1400))) {
            exchange.postAndWait(Frames.prepareSend(exchange, 0, frame)).orThrow();
        }

        List<String[]> lines = feed.awaitOutput()
                .lines()
                .skip(1)
                .map(line -> line.split(" bytes at "))
                .toList();
        assertThat(lines).map(line -> line[0]).containsExactly("5", "200", "1400");
        assertThat(lines.stream().map(line -> Instant.parse(line[1])))
                .isSorted()
                .allMatch(time -> Duration.between(time, Instant.now()).abs().toDays() == 0, "is of today");
    }

    @Test
    void itHasNoDefaultGroup() {
        assertThatThrownBy(new Example("MulticastFeed", fabric)::awaitOutput)
                .hasMessageStartingWith("usage: MulticastFeed");
    }
}
