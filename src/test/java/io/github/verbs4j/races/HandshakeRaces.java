package io.github.verbs4j.races;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.time.Duration;
import java.util.concurrent.Callable;

/** The steps of accepting a connection against a close on either side. */
final class HandshakeRaces {
    enum CloseTarget {
        REQUEST,
        QUEUE_PAIR,
        CONNECTOR
    }

    /** Longer than the runner waits, so a handshake that ends only by timing out fails the race. */
    private static final Duration LIMIT = FabricTest.TEST_TIMEOUT.multipliedBy(10);

    private HandshakeRaces() {}

    static void takeAgainstListener(RaceRunner runner) throws Exception {
        try (Listener listener = Listener.bind(runner.fabric, CmEvents.getEphemeralAddress())) {
            runner.raceWait(listener::take, listener::close);
        }
    }

    static void accept(RaceRunner runner, CloseTarget target) throws Exception {
        try (Listener listener = Listener.bind(runner.fabric, CmEvents.getEphemeralAddress());
                Connector connector = Connector.resolve(runner.fabric, listener.localAddress());
                RaceResources resources = new RaceResources(runner, connector.context())) {
            QueuePairSpec spec = resources.spec(QueuePairSpec.reliable());
            connector.createQueuePair(resources.pd, spec);
            BackgroundTask<Boolean> client = BackgroundTask.run(() ->
                    establish(() -> connector.connect(ConnParam.DEFAULTS, LIMIT), target == CloseTarget.CONNECTOR));
            try (ConnectRequest request = listener.poll(FabricTest.TEST_TIMEOUT).orElseThrow()) {
                QueuePair qp = request.createQueuePair(resources.pd, spec);
                AutoCloseable closed = switch (target) {
                    case REQUEST -> request;
                    case QUEUE_PAIR -> qp;
                    case CONNECTOR -> connector;
                };
                runner.raceOnce(
                        () -> establish(
                                () -> request.accept(ConnParam.DEFAULTS, LIMIT), target != CloseTarget.CONNECTOR),
                        closed::close);
            }
            client.join();
        }
    }

    /** A side connects, or hears of its own close, or finds that its peer has given up or gone mid-way. */
    private static void establish(Callable<Connection> handshake, boolean closedHere) throws Exception {
        try {
            handshake.call().close();
        } catch (IllegalStateException e) {
            // A queue pair that closed before the call is as if there had been none.
            boolean expected =
                    e instanceof ClosedResourceException || e.getMessage().contains("has no queue pair");
            if (!closedHere || !expected) {
                throw e;
            }
        } catch (ConnectionException e) {
            assertThat(e.reason())
                    .as("the reason of %s", e)
                    .isIn(ConnectionException.Reason.REJECTED, ConnectionException.Reason.FAILED);
        }
    }
}
