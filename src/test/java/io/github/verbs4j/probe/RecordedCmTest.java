package io.github.verbs4j.probe;

import static io.github.verbs4j.internal.abi.Abi.RDMA_CM_EVENT_CONNECT_REQUEST;
import static io.github.verbs4j.testing.ContractTest.TEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;

/** Tests of the connection manager on the recording provider. The addresses are never looked up or reached. */
abstract class RecordedCmTest extends RecordedTest {
    static final InetSocketAddress LOCAL = new InetSocketAddress(InetAddress.ofLiteral("192.0.2.1"), 7471);
    static final InetSocketAddress SERVER = new InetSocketAddress(InetAddress.ofLiteral("192.0.2.2"), 18515);

    /** What provider/cm_events.c says that the peer sent. */
    static final ConnParam FROM_PEER = ConnParam.builder()
            .privateData(HexFormat.of().parseHex("00fedc01"))
            .responderResources(200)
            .initiatorDepth(9)
            .flowControl(true)
            .retry(3)
            .rnrRetry(5)
            .qpNum(0x987654)
            .build();

    private static final String FETCHED = "rdma_get_cm_event";
    private static final String ACKNOWLEDGED = "rdma_ack_cm_event";
    private static final Pattern ROUTINE = Pattern.compile(
            String.join("|", FETCHED, ACKNOWLEDGED, "(ibv|rdma)_(get|free|open)_device\\w*", "(ibv_)?query_\\w+"));

    EventChannel events;
    private int linesSeen;

    /** Its channel is events1 in the log. */
    final void openChannel() {
        fabric = recorder.openFabricWithConnectionManager();
        events = EventChannel.open(fabric);
        newCalls();
    }

    @AfterEach
    void everyEventWasAcknowledgedOnce() {
        // Closing ends the fetching, so that the log is final.
        fabric.close();
        assertThat(linesOf(ACKNOWLEDGED))
                .containsExactlyInAnyOrderElementsOf(linesOf(FETCHED).stream()
                        .map(line -> line.replace(FETCHED, ACKNOWLEDGED))
                        .toList());
    }

    final List<String> linesOf(String function) {
        return recorder.log().stream()
                .filter(line -> Recorder.functionOf(line).equals(function))
                .toList();
    }

    /** The calls since this was last asked, without queries and the handling of events. */
    final List<String> newCalls() {
        List<String> log = recorder.log();
        List<String> added = log.subList(linesSeen, log.size());
        linesSeen = log.size();
        return added.stream()
                .filter(line -> !ROUTINE.matcher(Recorder.functionOf(line)).matches())
                .toList();
    }

    final CmEvent nextEvent() throws InterruptedException {
        return events.poll(TEST_TIMEOUT).orElseThrow();
    }

    /** Simulates a connect request to a bound id, and returns the request's new id. */
    final CmId requestTo(CmId listener) throws InterruptedException {
        recorder.raise(listener.listen(1), RDMA_CM_EVENT_CONNECT_REQUEST(), 0);
        CmEvent event = nextEvent();
        assertThat(event).isEqualTo(new CmEvent.ConnectRequested(event.id(), listener, FROM_PEER));
        return event.id();
    }

    final CmId boundId(PortSpace space) {
        return CmId.create(events, space).bind(LOCAL);
    }

    final void useDeviceOf(CmId id) {
        context = id.context();
        pd = context.allocatePd();
        cq = context.createCq(CompletionQueueSpec.builder(100).build());
    }
}
