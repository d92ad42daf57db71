package io.github.verbs4j.jvm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.socket.SocketSpec;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.BufferPool;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PooledBuffer;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Calls on the data path do not probe the stack, so an overflow can interrupt them anywhere. Each depth gets a new
 * connection, which may then fail but must not deliver wrong data, while another connection keeps working.
 */
class DataPathOverflowTest extends ContractTest {
    @BeforeEach
    void skipVm() {
        assumeFalse(TestFabric.isVm(), "hundreds of connections take too long under emulation");
    }

    @Test
    @Needs(Capability.RC)
    void repeatedCallsDoNotProbeTheStack() {
        assertThat(runScenario("probes", false)).contains("no probe");
    }

    @Test
    @Needs(Capability.ATOMICS)
    void interruptedRequestExecutesAtMostOnce() {
        assertThat(runScenario("requests", false)).contains("overflows");
    }

    @Test
    @Needs(Capability.CONNECTION_MANAGER)
    void interruptedSocketCallNeverYieldsWrongBytes() {
        assertThat(runScenario("sockets", false)).contains("overflows");
    }

    @Test
    void interruptedTakeLeavesOtherWaitersOfPoolServed() {
        assertThat(runScenario("pool", false)).contains("all served");
    }

    @ParameterizedTest
    @ValueSource(strings = {"requests", "sockets"})
    @Tag("long")
    void overflowInsideLinkBetweenProcessesAffectsOnlyThatLink(String scenario) {
        assumeTrue(TestFabric.getName().equals("software"), "only the software fabric has such links");
        assertThat(runScenario(scenario, true)).contains("overflows");
    }

    private static String runScenario(String name, boolean alwaysDial) {
        String options = "JDK_JAVA_OPTIONS=-XX:MaxJavaStackTraceDepth=40 -Dverbs4j.software.alwaysDial=" + alwaysDial;
        try (ChildProcess child = ChildProcess.startMain(List.of("env", options), Scenarios.class, name)) {
            return child.awaitSuccess();
        }
    }

    static final class Scenarios {
        private static final int UNLIMITED_FRAMES = 100_000;

        private Scenarios() {}

        /** Returns false if its call overflowed. */
        private interface Attempt {
            boolean run(Fabric fabric, int freeFrames) throws Exception;
        }

        public static void main(String[] arguments) throws Exception {
            try (Fabric fabric = TestFabric.open()) {
                switch (arguments[0]) {
                    case "probes" -> checkNoProbes(fabric);
                    case "pool" -> sweepPool(fabric);
                    case "requests" -> sweep(fabric, Scenarios::postSendAndAtomic);
                    default -> {
                        sweep(fabric, Scenarios::writeSocket);
                        sweep(fabric, Scenarios::readSocket);
                    }
                }
            }
        }

        private static boolean tryRun(int freeFrames, BackgroundTask.Action action) throws Exception {
            if (freeFrames != UNLIMITED_FRAMES) {
                return StackDepth.tryRun(freeFrames, action);
            }
            action.run();
            return true;
        }

        private static void sweep(Fabric fabric, Attempt attempt) throws Exception {
            PairFixture bystander = PairFixture.open(fabric);
            assertThat(attempt.run(fabric, UNLIMITED_FRAMES)).isTrue();
            int overflowCount = 0;
            for (int frames = 0; !attempt.run(fabric, frames); frames += 1 + frames / 50) {
                overflowCount++;
                QueuePairFixture client = bystander.client();
                bystander.server().postReceive(frames, 0, 8);
                client.postAndWait(client.prepareSend(0, "intact")).orThrow();
                assertThat(bystander.server().takeCompletion().orThrow().id()).isEqualTo(frames);
            }
            assertThat(overflowCount).isGreaterThan(3);
            System.out.println(overflowCount + " overflows");
        }

        /** Joins the queue of waiters at each of its sizes, since a collection may grow at any of them. */
        private static void sweepPool(Fabric fabric) throws Exception {
            BufferPool pool = fabric.open().allocatePd().allocatePool(64, 100, Access.LOCAL_WRITE);
            List<PooledBuffer> taken = new ArrayList<>();
            while (pool.available() > 0) {
                taken.add(pool.take());
            }
            assertThat(pool.poll(Duration.ofNanos(1))).isEmpty();
            List<BackgroundTask<PooledBuffer>> waiters = new ArrayList<>();
            for (int i = 0; i < 20; i++) {
                waiters.add(BackgroundTask.call(pool::take).awaitBlocked());
                int frames = 0;
                while (!StackDepth.tryRun(frames, () -> pool.poll(Duration.ZERO))) {
                    frames++;
                }
            }
            taken.forEach(PooledBuffer::close);
            for (BackgroundTask<PooledBuffer> waiter : waiters) {
                waiter.join().close();
            }
            System.out.println("all served");
        }

        private static boolean postSendAndAtomic(Fabric fabric, int freeFrames) throws Exception {
            PairFixture pair = PairFixture.open(fabric);
            QueuePairFixture client = pair.client();
            QueuePairFixture server = pair.server();
            for (int id = 0; id < 4; id++) {
                server.postReceive(id, 64, 8);
            }
            SendRequest[] requests = {
                new SendRequest().fetchAndAdd(server.memory.remote(), 0, 1).into(client.memory, 0, 8),
                new SendRequest().sendWithImmediate(1)
            };
            boolean completed = tryRun(freeFrames, () -> client.qp.post(requests));

            client.qp.post(new SendRequest().sendWithImmediate(2).id(2));
            boolean lastSucceeded = awaitSuccess(client, 2);
            List<Integer> received = new ArrayList<>();
            while (!received.contains(2)) {
                Optional<Completion> next = lastSucceeded ? Optional.of(server.takeCompletion()) : server.cq.poll();
                if (next.isEmpty() || !next.get().isSuccess()) {
                    break;
                }
                received.add(next.get().immediate());
            }
            long sum = server.memory.segment().get(JAVA_LONG, 0);
            assertThat(received).doesNotHaveDuplicates().isSorted();
            assertThat(sum).isBetween(received.contains(1) ? 1L : 0L, 1L);
            if (completed) {
                assertThat(received).containsExactly(1, 2);
            }
            for (QueuePairFixture side : List.of(client, server)) {
                side.cq.close();
                side.pd.close();
            }
            return completed;
        }

        private static boolean awaitSuccess(QueuePairFixture side, long id) throws InterruptedException {
            try {
                Completion completion;
                do {
                    completion = side.takeCompletion();
                } while (completion.id() != id && completion.isSuccess());
                return completion.isSuccess();
            } catch (VerbsException queuePairFailed) {
                return false;
            }
        }

        private record Sockets(RdmaSocket client, RdmaSocket server) implements AutoCloseable {
            static Sockets connect(Fabric fabric) throws IOException {
                SocketSpec spec = SocketSpec.builder()
                        .connectTimeout(TEST_TIMEOUT)
                        .receiveBufferBytes(4096)
                        .sendBufferBytes(4096)
                        .build();
                try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, CmEvents.getEphemeralAddress(), spec)) {
                    return new Sockets(
                            RdmaSocket.connect(fabric, listener.localAddress(), spec), listener.accept(TEST_TIMEOUT));
                }
            }

            @Override
            public void close() {
                client.abort();
                server.abort();
            }
        }

        private static boolean writeSocket(Fabric fabric, int freeFrames) throws Exception {
            try (Sockets sockets = Sockets.connect(fabric)) {
                byte[] interrupted = {2, 3};
                sockets.client.outputStream().write(1);
                boolean completed = tryRun(freeFrames, () -> writeUnlessFailed(sockets.client, interrupted));
                if (writeUnlessFailed(sockets.client, new byte[] {4})) {
                    sockets.client.shutdownOutput();
                    assertThat(readUntilEnd(sockets.server))
                            .isIn(completed ? List.of("1234.") : List.of("1234.", "14."));
                    return completed;
                }
                sockets.client.abort();
                assertThat("123").startsWith(readUntilEnd(sockets.server));
                return false;
            }
        }

        private static boolean readSocket(Fabric fabric, int freeFrames) throws Exception {
            try (Sockets sockets = Sockets.connect(fabric)) {
                for (int value = 1; value <= 4; value++) {
                    sockets.client.outputStream().write(value);
                }
                sockets.client.shutdownOutput();
                byte[] first = new byte[1];
                boolean completed = tryRun(freeFrames, () -> readUnlessFailed(sockets.server, first));
                String rest = readUntilEnd(sockets.server);
                // The interrupted read may have consumed its byte, which is then in its buffer.
                assertThat(rest).isIn("", first[0] == 1 ? "234." : "1234.");
                return completed && !rest.isEmpty();
            }
        }

        private static boolean writeUnlessFailed(RdmaSocket socket, byte[] bytes) {
            try {
                socket.outputStream().write(bytes);
                return true;
            } catch (IOException reset) {
                return false;
            }
        }

        private static void readUnlessFailed(RdmaSocket socket, byte[] target) {
            try {
                var _ = socket.inputStream().read(target);
            } catch (IOException reset) {
                // The next read throws too.
            }
        }

        /** Returns a digit for each byte, and then a full stop if the stream ended without an exception. */
        private static String readUntilEnd(RdmaSocket socket) {
            StringBuilder text = new StringBuilder();
            try {
                for (int value; (value = socket.inputStream().read()) >= 0; ) {
                    text.append(value);
                }
                return text + ".";
            } catch (IOException reset) {
                return text.toString();
            }
        }

        private static void checkNoProbes(Fabric fabric) throws Exception {
            QueuePairFixture side = new QueuePairFixture(PairFixture.getLoopbackContext(fabric))
                    .createLoopback(QueuePairSpec.reliable());
            Context context = side.pd.context();
            BufferPool pool = side.pd.allocatePool(64, 1000, Access.REMOTE_READ);
            Map<String, BackgroundTask.Action> calls = Map.of(
                    "post",
                            () -> side.qp.tryPost(new SendRequest()
                                    .write(side.memory.remote(), 8)
                                    .from(side.memory, 0, 8)),
                    "poll", () -> side.cq.poll(),
                    "pool", () -> pool.poll(Duration.ZERO).orElseThrow().close(),
                    "query", () -> context.port(1));
            if (Capability.CONNECTION_MANAGER.isPresent()) {
                Sockets sockets = Sockets.connect(fabric);
                // A measurement ends its socket at the first overflow, so this takes one attempt.
                int frames = StackDepth.countRequiredFrames(JvmErrors::probeStack) / 2;
                BackgroundTask.Action exchange = () -> {
                    sockets.client.outputStream().write(1);
                    var _ = sockets.server.inputStream().available();
                };
                exchange.run();
                assertThat(StackDepth.tryRun(frames, exchange)).as("socket").isTrue();
                sockets.close();
            }
            int probeFrames = StackDepth.countRequiredFrames(JvmErrors::probeStack);
            for (Map.Entry<String, BackgroundTask.Action> call : calls.entrySet()) {
                // The first calls of a query do probe.
                for (int i = 0; i < 10; i++) {
                    call.getValue().run();
                }
                assertThat(StackDepth.countRequiredFrames(call.getValue()))
                        .as(call.getKey())
                        .isLessThan(probeFrames / 2);
            }
            System.out.println("no probe");
        }
    }
}
