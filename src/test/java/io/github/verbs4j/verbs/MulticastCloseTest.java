package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.Membership;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.net.InetAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** However a queue pair came to be attached to its groups, it can be closed. */
@Needs({Capability.UD, Capability.MULTICAST, Capability.ISOLATED_NETWORK})
class MulticastCloseTest extends ContractTest {
    private static final Gid GROUP = Gid.parse("ff0e::1");
    private static final int LID = 0xC001;

    private QueuePair active(Context context) {
        QueuePair qp = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram()).qp;
        qp.activate();
        return qp;
    }

    @Test
    void withOneGidUnderTwoLids() {
        QueuePair qp = active(fabric.open());
        qp.attachMulticast(GROUP, LID);
        qp.attachMulticast(GROUP, LID + 1);
        qp.close();
        assertThat(countObjects("qp")).isZero();
    }

    @Test
    void afterAttachingRacedWithDetaching() throws Exception {
        Context context = fabric.open();
        for (int round = 0; round < (TestFabric.isSystem() ? 3 : 100); round++) {
            QueuePair qp = active(context);
            BackgroundTask<Boolean> detaching = BackgroundTask.run(() -> {
                for (int i = 0; i < 100; i++) {
                    try {
                        qp.detachMulticast(GROUP, LID);
                    } catch (IllegalArgumentException notAttached) {
                        // The other thread has yet to attach it again.
                    }
                }
            });
            for (int i = 0; i < 100; i++) {
                qp.attachMulticast(GROUP, LID);
            }
            detaching.join();
            qp.close();
        }
        assertThat(countObjects("qp")).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Needs(Capability.CONNECTION_MANAGER)
    void afterItsIdJoinedTheSameGroupAndOneOfThemLeft(boolean byDetaching) throws Exception {
        InetAddress group = InetAddress.ofLiteral("239.1.2.3");
        CmId id = CmId.create(fabric, PortSpace.UDP).bind(CmEvents.getEphemeralAddress());
        QueuePairFixture side = new QueuePairFixture(id.context());
        QueuePair qp = id.createQueuePair(
                side.pd, QueuePairSpec.datagram().completionQueue(side.cq).build());
        AddressVector joined =
                id.join(group, Membership.FULL).awaitJoin(group, TEST_TIMEOUT).address();
        qp.attachMulticast(joined.gid().orElseThrow(), joined.lid());
        if (byDetaching) {
            qp.detachMulticast(joined.gid().orElseThrow(), joined.lid());
        } else {
            id.leave(group);
        }
        qp.close();
        assertThat(countObjects("qp")).isZero();
    }
}
