package io.github.verbs4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.net.InetSocketAddress;

/** Helpers for tests that drive the connection manager through its events. */
public final class CmEvents {
    private CmEvents() {}

    /**
     * Takes the next event, which must be of {@code eventType}. TIMEWAIT_EXIT events can arrive at any time, and are
     * skipped.
     */
    public static <T extends CmEvent> T takeEvent(EventChannel channel, Class<T> eventType)
            throws InterruptedException {
        CmEvent event;
        do {
            event = channel.poll(FabricTest.TEST_TIMEOUT)
                    .orElseThrow(() -> new AssertionError("no " + eventType.getSimpleName()
                            + " event within the timeout of " + FabricTest.TEST_TIMEOUT.toSeconds() + " s"));
        } while (event instanceof CmEvent.TimeWaitExit && eventType != CmEvent.TimeWaitExit.class);
        assertThat(event).isInstanceOf(eventType);
        return eventType.cast(event);
    }

    /** Resolves the address and then the route from {@code id} to {@code serverAddress}. */
    public static CmId resolveRoute(CmId id, InetSocketAddress serverAddress) throws InterruptedException {
        EventChannel channel = id.channel().orElseThrow();
        id.resolveAddress(serverAddress, FabricTest.TEST_TIMEOUT);
        takeEvent(channel, CmEvent.AddressResolved.class).id().resolveRoute(FabricTest.TEST_TIMEOUT);
        return takeEvent(channel, CmEvent.RouteResolved.class).id();
    }

    /** Creates a protection domain, a completion queue, a region and an RC queue pair for {@code id}. */
    public static QueuePairFixture addQueuePair(CmId id) {
        QueuePairFixture fixture = new QueuePairFixture(id.context());
        fixture.qp = id.createQueuePair(
                fixture.pd, QueuePairSpec.reliable().completionQueue(fixture.cq).build());
        return fixture;
    }

    public static InetSocketAddress getEphemeralAddress() {
        return new InetSocketAddress(TestFabric.getIpv4Address(), 0);
    }
}
