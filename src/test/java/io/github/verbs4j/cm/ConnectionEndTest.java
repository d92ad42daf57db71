package io.github.verbs4j.cm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

@Needs(Capability.CONNECTION_MANAGER)
class ConnectionEndTest extends ContractTest {
    static ConnectionEnd endOf(Connection connection) throws Exception {
        return connection.ended().get(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    }

    @Test
    void eachSideLearnsWhoDisconnected() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        CompletableFuture<ConnectionEnd> asked = link.incoming().ended();
        link.incoming().ended().cancel(true);
        assertThat(asked).isNotDone();

        link.outgoing().disconnect();

        assertThat(link.outgoing().ended()).isDone();
        assertThat(endOf(link.outgoing()).reason()).isEqualTo(ConnectionEnd.Reason.LOCAL_DISCONNECT);
        assertThat(asked.get(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS).reason())
                .isEqualTo(ConnectionEnd.Reason.PEER_DISCONNECT);
    }

    @Test
    void closingTheFabricCompletesTheFutureAndABlockedCallbackHoldsNothingUp() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        CompletableFuture<Thread> called = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        var _ = link.outgoing().ended().thenRun(() -> {
            called.complete(Thread.currentThread());
            released.join();
        });

        fabric.close();

        assertThat(called.get(TEST_TIMEOUT.toSeconds(), TimeUnit.SECONDS).isVirtual())
                .isTrue();
        released.complete(true);
        assertThat(link.incoming().ended()).isDone();
    }

    @Test
    void aRequestThatFailsEndsTheConnectionOnBothSides() throws Exception {
        ConnectionFixture link = ConnectionFixture.open(fabric);
        MemoryRegion evicted = link.server().pd.allocate(64, Access.REMOTE_READ);
        RemoteRegion remote = evicted.remote();
        evicted.close();

        assertThat(link.client()
                        .postAndWait(new SendRequest().read(remote, 0).into(link.client().memory, 0, 64))
                        .isSuccess())
                .isFalse();

        assertThat(link.incoming().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(link.outgoing().awaitDisconnect(TEST_TIMEOUT)).isTrue();
        assertThat(link.outgoing().isConnected()).isFalse();
        // On iWARP the driver may end the connection before either side has noticed why.
        List<ConnectionEnd.Reason> reasons =
                List.of(endOf(link.outgoing()).reason(), endOf(link.incoming()).reason());
        assertThat(reasons).isSubsetOf(ConnectionEnd.Reason.QUEUE_PAIR_FAILED, ConnectionEnd.Reason.PEER_DISCONNECT);
        if (!Capability.IWARP.isPresent()) {
            assertThat(reasons).containsOnly(ConnectionEnd.Reason.QUEUE_PAIR_FAILED);
        }
    }

    @Test
    void aClosedListenerOrConnectionCallsItselfSo() throws Exception {
        Connection connection = ConnectionFixture.open(fabric).outgoing();
        Listener listener = Listener.bind(fabric, CmEvents.getEphemeralAddress());
        fabric.close();

        assertThatThrownBy(listener::take)
                .isInstanceOf(ClosedResourceException.class)
                .hasMessage("the listener on " + Addresses.format(listener.localAddress()) + " is closed");
        assertThatThrownBy(connection::awaitDisconnect).hasMessageStartingWith("the connection to ");
    }
}
