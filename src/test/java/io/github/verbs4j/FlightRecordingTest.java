package io.github.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.internal.jfr.FlightEvents;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Leaks;
import io.github.verbs4j.verbs.MemoryRegion;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each event, as a real recording has it after real calls. */
@Tag("long")
class FlightRecordingTest extends FabricTest {
    @TempDir
    Path folder;

    private final Recording recording = new Recording();

    @BeforeEach
    void record() {
        recording.start();
    }

    @AfterEach
    void stop() {
        recording.close();
    }

    private List<RecordedEvent> events(String name) throws IOException {
        Path file = folder.resolve("events.jfr");
        recording.dump(file);
        return RecordingFile.readAllEvents(file).stream()
                .filter(event -> event.getEventType().getName().equals("verbs4j." + name))
                .toList();
    }

    private static Function<RecordedEvent, List<Object>> fields(String... names) {
        return event -> Stream.of(names).map(event::getValue).toList();
    }

    private static String text(InetSocketAddress address) {
        return address.getAddress().getHostAddress() + ":" + address.getPort();
    }

    @Test
    void bothEndsReportTheirConnectAndTheirDisconnectOnce() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        String client = text(link.outgoing().localAddress());
        String server = text(link.outgoing().peerAddress());
        int clientQp = link.client().qp.number();
        int serverQp = link.server().qp.number();
        link.outgoing().disconnect();
        assertThat(link.incoming().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        fabric.close();

        assertThat(events("Connect"))
                .map(fields("local", "peer", "device", "queuePair", "established", "failure"))
                .containsExactlyInAnyOrder(
                        Arrays.asList(client, server, "soft0", clientQp, true, null),
                        Arrays.asList(server, client, "soft0", serverQp, true, null));
        assertThat(events("Disconnect"))
                .map(fields("local", "peer", "device", "queuePair", "reason", "detail"))
                .containsExactlyInAnyOrder(
                        List.of(client, server, "soft0", clientQp, "LOCAL_DISCONNECT", "this side disconnected"),
                        List.of(server, client, "soft0", serverQp, "PEER_DISCONNECT", "the peer disconnected"));
    }

    @Test
    void aRefusedConnectHasItsFailureAndNoDisconnect() throws Exception {
        InetSocketAddress deaf = CmId.create(fabric, PortSpace.TCP)
                .bind(CmEvents.getEphemeralAddress())
                .localAddress()
                .orElseThrow();
        Connector connector = Connector.resolve(fabric, deaf);
        CmEvents.addQueuePair(connector.id());
        assertThatExceptionOfType(ConnectionException.class).isThrownBy(connector::connect);
        fabric.close();

        assertThat(events("Connect")).singleElement().satisfies(event -> {
            assertThat(event.getString("peer")).isEqualTo(text(deaf));
            assertThat(event.getBoolean("established")).isFalse();
            assertThat(event.getString("failure")).contains("REJECTED");
        });
        assertThat(events("Disconnect")).isEmpty();
    }

    @Test
    void aFailureIsRecordedThoughNobodyReadsEvents() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        int number = link.client().qp.number();
        fabric.faults().failQueuePair(link.client().qp, AsyncEventType.QP_ACCESS_ERROR);
        assertThat(link.incoming().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        fabric.faults().takePortDown(2);

        Await.waitUntilAsserted(() -> assertThat(events("AsyncEvent"))
                .map(fields("device", "type", "port", "resource"))
                .containsExactlyInAnyOrder(
                        List.of("soft0", "QP_ACCESS_ERROR", 0, "RC QP " + number + " of soft0"),
                        Arrays.asList("soft0", "PORT_ERROR", 2, null)));
        assertThat(events("Disconnect"))
                .filteredOn(event -> event.getInt("queuePair") == number)
                .singleElement()
                .satisfies(event -> assertThat(fields("reason", "detail").apply(event))
                        .isEqualTo(List.of("QUEUE_PAIR_FAILED", "the device reported QP_ACCESS_ERROR")));
    }

    @Test
    void aRegistrationHasItsSizeRightsAndCaller() throws Exception {
        MemoryRegion region = fabric.open().allocatePd().allocate(100_000, Access.REMOTE_READ);
        long pinned = fabric.pinnedBytes();
        String rights = region.access().toString();
        region.changeAccess(Access.LOCAL_WRITE);

        assertThat(pinned).isGreaterThan(100_000);
        assertThat(events("Registration"))
                .allSatisfy(event -> assertThat(event.getStackTrace().getFrames())
                        .anyMatch(
                                frame -> frame.getMethod().getName().equals("aRegistrationHasItsSizeRightsAndCaller")))
                .map(fields("device", "bytes", "pinnedBytes", "access", "copied"))
                .containsExactlyInAnyOrder(
                        List.of("soft0", 100_000L, pinned, rights, false),
                        List.of("soft0", 100_000L, pinned, "[LOCAL_WRITE]", false));
    }

    @Test
    void aLeakHasItsNameAndWhereItWasMade() throws Exception {
        List<String> leaked = new CopyOnWriteArrayList<>();
        System.setProperty("verbs4j.trackResources", "true");
        try (Fabric tracked = Fabric.software();
                Context context = tracked.open();
                Leaks _ = Leaks.listen(leak -> {
                    if (!leak.createdAt().isEmpty()) {
                        leaked.add(leak.name());
                    }
                })) {
            context.allocatePd();
            Await.collectGarbageUntil("the domain is released", () -> !leaked.isEmpty());
        } finally {
            System.clearProperty("verbs4j.trackResources");
        }

        assertThat(events("Leak"))
                .filteredOn(event -> event.getString("createdAt") != null)
                .singleElement()
                .satisfies(event -> {
                    assertThat(event.getString("resource")).isEqualTo(leaked.getFirst());
                    assertThat(event.getString("createdAt")).contains("allocatePd", "aLeakHasItsNameAndWhereItWasMade");
                });
    }

    @Test
    void anIpv6AddressIsInBrackets() throws Exception {
        FlightEvents.connect(null, new InetSocketAddress(InetAddress.ofLiteral("::1"), 7), null, 0, null);
        assertThat(events("Connect")).map(fields("peer")).containsExactly(List.of("[0:0:0:0:0:0:0:1]:7"));
    }
}
