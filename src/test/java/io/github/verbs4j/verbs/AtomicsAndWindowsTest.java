package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static io.github.verbs4j.verbs.Access.WINDOW_BIND;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Every test runs through {@code ibv_post_send}, and again through {@code ibv_wr_*} with an extended CQ. */
@ParameterizedClass
@ValueSource(booleans = {false, true})
class AtomicsAndWindowsTest extends ContractTest {
    private final boolean extended;
    private QueuePairFixture client;
    private QueuePairFixture server;

    AtomicsAndWindowsTest(boolean extended) {
        this.extended = extended;
    }

    @BeforeEach
    void connect() {
        if (extended) {
            Capability.EXTENDED_CQ.assume();
            Capability.EXTENDED_QP.assume();
        }
        Context context = PairFixture.getLoopbackContext(fabric);
        CompletionQueueSpec completions =
                CompletionQueueSpec.builder(128).extended(extended).build();
        client = new QueuePairFixture(context.allocatePd(), CompletionQueues.create(context, completions));
        server = new QueuePairFixture(context.allocatePd(), CompletionQueues.create(context, completions));
        reconnect();
    }

    private void reconnect() {
        QueuePairSpec.Builder spec = QueuePairSpec.reliable();
        if (extended) {
            List<Operation> others = new ArrayList<>(List.of(Operation.WRITE, Operation.READ));
            if (Capability.ATOMICS.isPresent()) {
                others.addAll(List.of(Operation.FETCH_AND_ADD, Operation.COMPARE_AND_SWAP));
            }
            if (Capability.MEMORY_WINDOWS.isPresent()) {
                others.addAll(List.of(Operation.BIND, Operation.INVALIDATE));
            }
            spec.extended(Operation.SEND, others.toArray(Operation[]::new));
        }
        PairFixture.connect(client, spec, server, spec);
    }

    private long fetched(SendRequest atomic) throws InterruptedException {
        client.postAndWait(atomic.into(client.memory, 0, 8)).orThrow();
        return client.memory.segment().get(JAVA_LONG, 0);
    }

    private void write(RemoteRegion target, String text) throws InterruptedException {
        client.writeAndWait(client.prepareSend(0, text).write(target, 0));
    }

    private void assertWriteIsRefused(RemoteRegion target, long offset) throws InterruptedException {
        client.assertRejected(client.prepareSend(0, "x").write(target, offset), CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    private MemoryWindow bound(WindowType type) throws InterruptedException {
        MemoryWindow window = server.pd.allocateWindow(type);
        assertThat(server.postAndWait(new SendRequest().bind(window, server.memory, 4096, 16, REMOTE_WRITE))
                        .operation())
                .isEqualTo(Operation.BIND);
        write(window.remote(), "window");
        assertThat(server.readText(4096, 6)).isEqualTo("window");
        return window;
    }

    @Test
    @Needs(Capability.ATOMICS)
    void atomicsReturnTheOldValue() throws Exception {
        RemoteRegion remote = server.memory.remote();
        server.memory.segment().set(JAVA_LONG, 16, 40);

        assertThat(fetched(new SendRequest().fetchAndAdd(remote, 16, 1L << 40))).isEqualTo(40);
        assertThat(fetched(new SendRequest().compareAndSwap(remote, 16, 40, 1))).isEqualTo((1L << 40) + 40);
        assertThat(fetched(new SendRequest().compareAndSwap(remote, 16, (1L << 40) + 40, -7)))
                .isEqualTo((1L << 40) + 40);
        assertThat(server.memory.segment().get(JAVA_LONG, 16)).isEqualTo(-7);
    }

    @Test
    @Needs(Capability.ATOMICS)
    void badAtomicsAreRefusedAndTheQueueStaysUsable() throws Exception {
        RemoteRegion remote = server.memory.remote();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new SendRequest().fetchAndAdd(remote, 4, 1))
                .withMessageContainingAll("offset 4", "divisible by 8");
        assertThatExceptionOfType(IndexOutOfBoundsException.class)
                .isThrownBy(() -> new SendRequest().fetchAndAdd(remote, QueuePairFixture.REGION_BYTES, 1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(
                        new SendRequest().fetchAndAdd(remote, 0, 1).into(client.memory, 0, 4)))
                .withMessageContainingAll("4 local bytes", "exactly 8");
        if (!CompletionQueues.DIRECT) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> client.qp.post(new SendRequest().atomicWrite(remote, 0, 1)))
                    .withMessageContaining("extended()");
        }
        assertThat(fetched(new SendRequest().fetchAndAdd(remote, 0, 1))).isZero();
    }

    @Test
    void aFencedSendCarriesWhatTheReadBeforeItFetched() throws Exception {
        server.prepareSend(0, "fetched");
        server.postReceive(1, 100, 16);
        client.qp.post(
                new SendRequest()
                        .read(server.memory.remote(), 0)
                        .into(client.memory, 0, 7)
                        .signaled(false),
                new SendRequest().from(client.memory, 0, 7).fence(true));
        assertThat(server.readText(100, server.takeCompletion().orThrow().length()))
                .isEqualTo("fetched");
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void aWindowGrantsItsRightsAndNotTheRegions() throws Exception {
        RemoteRegion writeOnly = bound(WindowType.TYPE_1).remote();
        client.assertRejected(
                new SendRequest().read(writeOnly, 0).into(client.memory, 0, 8), CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void aWindowGrantsItsRangeAndNoMore() throws Exception {
        RemoteRegion granted = bound(WindowType.TYPE_1).remote();
        RemoteRegion stretched = new RemoteRegion(granted.address(), granted.length() + 1, granted.key());

        write(stretched.slice(granted.length() - 1, 1), "x");
        assertThat(server.readText(4096 + 15, 1)).isEqualTo("x");
        if (!Deviation.NO_WINDOW_BOUNDS_CHECK.applies()) {
            assertWriteIsRefused(stretched, granted.length());
        }
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void rebindingATypeOneWindowRevokesItsOldKey() throws Exception {
        MemoryWindow window = bound(WindowType.TYPE_1);
        RemoteRegion old = window.remote();
        server.postAndWait(new SendRequest().bind(window, server.memory, 4096, 32, REMOTE_WRITE))
                .orThrow();

        write(window.remote(), "new");
        assertWriteIsRefused(old, 0);
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void aTypeTwoWindowIsInvalidatedLocallyAndBoundAgain() throws Exception {
        MemoryWindow window = bound(WindowType.TYPE_2);
        RemoteRegion old = window.remote();
        assertThat(server.postAndWait(new SendRequest().invalidate(window)).operation())
                .isEqualTo(Operation.INVALIDATE);
        server.postAndWait(new SendRequest().bind(window, server.memory, 0, 8, REMOTE_WRITE))
                .orThrow();

        write(window.remote(), "again");
        assertWriteIsRefused(old, 0);
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void thePeerInvalidatesATypeTwoWindowWithASend() throws Exception {
        RemoteRegion granted = bound(WindowType.TYPE_2).remote();
        server.qp.post(new ReceiveRequest());
        client.postAndWait(new SendRequest().sendWithInvalidate(granted)).orThrow();

        assertThat(server.takeCompletion().invalidatedKey()).isEqualTo(granted.key());
        assertWriteIsRefused(granted, 0);
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void aFailedBindIsReverted() throws Exception {
        MemoryWindow window = bound(WindowType.TYPE_1);
        RemoteRegion good = window.remote();
        server.qp.drain(TEST_TIMEOUT);
        assertThat(server.postAndWait(new SendRequest().bind(window, server.memory, 0, 8, REMOTE_READ))
                        .isSuccess())
                .isFalse();
        window.revertBind();
        assertThat(window.remote()).isEqualTo(good);

        reconnect();
        server.postAndWait(new SendRequest().bind(window, server.memory, 0, 8, REMOTE_WRITE))
                .orThrow();
        write(window.remote(), "works");
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void aRegionClosesEvenIfAFailedBindLeftAWindowOnIt() throws Exception {
        MemoryWindow window = bound(WindowType.TYPE_1);
        server.qp.drain(TEST_TIMEOUT);
        assertThat(server.postAndWait(
                                new SendRequest().bind(window, server.pd.allocate(64, WINDOW_BIND), 0, 8, REMOTE_READ))
                        .isSuccess())
                .isFalse();

        server.memory.close();
        if (!Deviation.DEREGISTERS_WITH_BOUND_WINDOW.applies()) {
            assertThat(window.isOpen()).isFalse();
        }
        assertThat(countObjects("mr")).isEqualTo(2);
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void windowsCloseBeforeWhatTheyAreBoundTo() throws Exception {
        MemoryWindow first = bound(WindowType.TYPE_1);
        MemoryWindow second = bound(WindowType.TYPE_2);
        server.qp.close();
        assertThat(List.of(first.isOpen(), second.isOpen())).containsExactly(true, false);
        server.memory.close();
        assertThat(first.isOpen()).isFalse();
    }

    @Test
    @Needs(Capability.MEMORY_WINDOWS)
    void badBindsAreRefused() {
        Assumptions.assumeFalse(CompletionQueues.DIRECT, "direct queues refuse every bind");
        MemoryWindow window = server.pd.allocateWindow(WindowType.TYPE_2);
        SendRequest bind = new SendRequest().bind(window, server.memory, 0, 8, REMOTE_READ);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new SendRequest().bind(window, server.pd.allocate(8), 0, 8))
                .withMessageContaining("WINDOW_BIND");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> server.qp.post(new SendRequest(), bind))
                .withMessageContaining("post it alone");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.qp.post(bind))
                .withMessageContaining("does not belong");
        assertThatIllegalStateException().isThrownBy(window::remote).withMessageContaining("not bound");
    }
}
