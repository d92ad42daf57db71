package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static io.github.verbs4j.testing.Capability.MEMORY_WINDOWS;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.ConnectionFixture;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.WindowType;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(Capability.RC)
class ExitTest extends ContractTest {
    private static final int STATUS = 42;

    @ParameterizedTest
    @ValueSource(strings = {"exit", "return"})
    void theJvmEndsQuietlyWithEverythingOpen(String how) {

        KernelResources resources = new KernelResources();
        try (ChildProcess child = ChildProcess.startMain(List.of(), ExitMain.class, how)) {
            int status = child.awaitExit();
            assertThat(child.readOutput()).isEqualTo("all open\nthe hook's read fetched: still here\n");
            assertThat(status).isEqualTo(how.equals("exit") ? STATUS : 0);
        }
        resources.awaitRestored();
    }

    /**
     * Opens every kind of resource that the stack has, blocks a daemon thread in each kind of wait, and exits in the
     * middle of a transfer.
     */
    static final class ExitMain {
        private static final List<Object> KEPT = new ArrayList<>();

        private ExitMain() {}

        public static void main(String[] arguments) throws Exception {
            Fabric fabric = TestFabric.open();
            PairFixture busy = PairFixture.open(fabric);
            PairFixture quiet = PairFixture.open(fabric);
            QueuePairFixture side = quiet.client();
            MemoryRegion shared = quiet.server().pd.register(Arena.ofShared().allocateFrom("still here"), REMOTE_READ);
            side.postReceive(1, 0, 8);
            KEPT.addAll(List.of(busy, quiet));
            Context context = fabric.open();
            List<BackgroundTask.Action> waits = new ArrayList<>(
                    List.of(busy.server().cq::take, context.createCompletionChannel()::take, context::takeEvent));
            if (CONNECTION_MANAGER.isPresent()) {
                waits.add(ConnectionFixture.open(fabric).incoming()::awaitDisconnect);
                waits.add(EventChannel.open(fabric)::take);
                waits.add(Listener.bind(fabric, CmEvents.getEphemeralAddress())::take);
            }
            openOptionalResources(side);
            waits.forEach(wait -> BackgroundTask.run(wait).awaitBlocked());
            BackgroundTask.call(Thread.ofVirtual(), context.createCq(1)::take).awaitBlocked();
            new WriteLoad(busy.client(), busy.server().memory.remote());

            Runtime.getRuntime().addShutdownHook(new Thread(() -> readInHook(side, shared)));
            System.out.println("all open");
            if (arguments[0].equals("exit")) {
                System.exit(STATUS);
            }
        }

        private static void openOptionalResources(QueuePairFixture side) throws InterruptedException {
            if (MEMORY_WINDOWS.isPresent() && !CompletionQueues.DIRECT) {
                MemoryWindow window = side.pd.allocateWindow(WindowType.TYPE_2);
                side.postAndWait(new SendRequest().bind(window, side.memory, 0, 8, REMOTE_READ))
                        .orThrow();
                KEPT.add(window);
            }
            if (Capability.SRQ.isPresent()) {
                KEPT.add(side.pd.createSrq(4));
            }
            if (Capability.UD.isPresent()) {
                QueuePair datagrams = side.pd.createQueuePair(
                        QueuePairSpec.datagram().completionQueue(side.cq).build());
                KEPT.add(side.pd.createAh(datagrams.addressOf(datagrams.endpoint())));
            }
        }

        /** The library has no hook of its own that could close things under the user's. */
        private static void readInHook(QueuePairFixture side, MemoryRegion source) {
            try {
                side.postAndWait(new SendRequest().read(source.remote(), 0).into(side.memory, 0, source.length()))
                        .orThrow();
                System.out.println(
                        "the hook's read fetched: " + side.memory.segment().getString(0));
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }
}
