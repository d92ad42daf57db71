package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A failure to find a reply address gives a cause only if the datagram shows one. */
class ReplyAddressTest extends FabricTest {
    private Context context;
    private QueuePairFixture side;
    private Datagram datagram;

    @BeforeEach
    void receiveOne() throws Exception {
        context = fabric.open();
        side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram());
        side.qp.activate();
        side.postReceive(1, 0, 100);
        AddressHandle self = side.pd.createAh(AddressVector.builder()
                .port(1)
                .gid(Gid.parse("::ffff:127.0.0.1"))
                .build());
        side.qp.post(side.prepareSend(200, "ping").to(self, side.qp.number(), Endpoint.DEFAULT_QKEY));
        datagram = Datagram.of(side.takeCompletion().orThrow(), side.memory.segment());
    }

    private String failureOn(int port) {
        return catchThrowableOfType(VerbsException.class, () -> context.replyAddress(datagram, port))
                .getMessage();
    }

    @Test
    void aShortageIsNotBlamedOnTheAddress() {
        fabric.faults().failCall("ibv_init_ah_from_wc", 1, "ENOMEM");
        assertThat(failureOn(1)).contains("ENOMEM").doesNotContain("GID", "multicast");
    }

    @Test
    void theWrongPortIsNamedWithTheAddress() {
        assertThat(failureOn(2)).contains("127.0.0.1", "not a GID of port 2").doesNotContain("multicast");
    }

    @Test
    void multicastIsNamed() {
        side.memory.segment().set(JAVA_BYTE, 36, (byte) 239);
        assertThat(failureOn(1)).contains("multicast", "239.0.0.1").doesNotContain("GID");
    }

    @Test
    void anOverwrittenHeaderIsNamed() {
        side.memory.segment().fill((byte) 0);
        assertThat(failureOn(1)).contains("route header").doesNotContain("GID", "multicast");
    }
}
