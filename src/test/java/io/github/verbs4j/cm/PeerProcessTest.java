package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.IMMEDIATE_DATA;
import static io.github.verbs4j.testing.Capability.IWARP;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.PeerProcess.Role;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** The base class of tests whose other end is a {@link PeerProcess} in a second JVM. */
@Needs(CONNECTION_MANAGER)
abstract class PeerProcessTest extends FabricTest {
    static ChildProcess peerProcess;

    QueuePairFixture side;
    MemoryRegion big;

    @BeforeAll
    static void start() {
        if (CONNECTION_MANAGER.isPresent()) {
            peerProcess = startPeerProcess();
        }
    }

    static ChildProcess startPeerProcess() {
        return ChildProcess.startMain(List.of(), PeerProcess.class);
    }

    @AfterAll
    static void stop() {
        if (CONNECTION_MANAGER.isPresent()) {
            peerProcess.close();
        }
    }

    static InetSocketAddress addressOf(ChildProcess child, Role role) {
        return new InetSocketAddress(
                TestFabric.getIpv4Address(),
                Integer.parseInt(child.awaitOutput(role + " is on (\\d+)\\.").group(1)));
    }

    Connector prepare(Connector connector, QueuePairSpec.Builder spec) {
        side = new QueuePairFixture(connector.context());
        side.qp =
                connector.createQueuePair(side.pd, spec.completionQueue(side.cq).build());
        // On iWARP the answer to a read arrives as a remote write.
        big = side.pd.allocate(PeerProcess.BYTES, IWARP.isPresent() ? Access.REMOTE_WRITE : Access.LOCAL_WRITE);
        byte[] noise = new byte[PeerProcess.HALF];
        new Random(7).nextBytes(noise);
        big.segment().copyFrom(MemorySegment.ofArray(noise));
        return connector;
    }

    Connector prepare(ChildProcess child, Role role) throws InterruptedException {
        return prepare(
                Connector.resolve(fabric, addressOf(child, role)),
                QueuePairSpec.reliable().sendSges(2));
    }

    Connection connect(Role role) throws InterruptedException {
        return prepare(peerProcess, role).connect();
    }

    static RemoteRegion offered(Connection connection) {
        return RemoteRegion.fromBytes(connection.peerPrivateData());
    }

    static ConnParam saying(byte... data) {
        return ConnParam.builder().privateData(data).build();
    }

    void assertCameBack(int length) {
        assertThat(big.segment().asSlice(0, length).mismatch(big.segment().asSlice(PeerProcess.HALF, length)))
                .isEqualTo(-1);
    }

    void assertEchoes(int length) throws InterruptedException {
        side.qp.post(new ReceiveRequest().id(1).into(big, PeerProcess.HALF, PeerProcess.HALF));
        side.qp.post(new SendRequest().from(big, 0, length).signaled(false));
        Completion echo = side.takeCompletion().orThrow();
        assertThat(List.of(echo.id(), echo.length())).containsExactly(1L, (long) length);
        if (IMMEDIATE_DATA.isPresent()) {
            assertThat(echo.immediate()).isEqualTo(length);
        }
        assertCameBack(length);
    }

    Endpoint meetByHand(ChildProcess child, QueuePairType type, int port) throws InterruptedException {
        Connector connector = prepare(child, Role.BY_HAND);
        side.createQueuePair(PeerProcess.specFor(type, port));
        return Endpoint.fromBytes(connector
                .connect(saying(ByteBuffer.allocate(Endpoint.BYTES + 3)
                        .put(side.qp.endpoint().toBytes())
                        .put((byte) port)
                        .put(type.name().getBytes(UTF_8))
                        .array()))
                .peerPrivateData());
    }
}
