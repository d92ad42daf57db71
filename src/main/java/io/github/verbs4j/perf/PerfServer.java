package io.github.verbs4j.perf;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.perf.ControlChannel.Kind;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.MessageLink;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** The side that exposes memory and responds. It runs by its own settings, and only checks the client's against them. */
final class PerfServer extends PerfSession {
    /** The accept's private data: the protocol id, and a random number for this client. */
    static final int ACCEPT_DATA_BYTES = ControlChannel.PROTOCOL_ID.length + Long.BYTES;

    static final byte[] REJECT_DATA = "verbs4j perf refuses\n".getBytes(US_ASCII);

    private static final SecureRandom RANDOM = new SecureRandom();

    private PerfServer(Perf perf, ControlChannel control, PerfObserver observer) {
        super(perf, control, observer);
    }

    /** The private data of a data connection: the accept data, changed so that it cannot pass for a new client's. */
    static byte[] dataConnectionToken(byte[] acceptData) {
        byte[] token = Arrays.copyOf(acceptData, ACCEPT_DATA_BYTES);
        token[0] = '+';
        return token;
    }

    static List<PerfResult> run(Perf perf, Listener listener, PerfObserver observer) throws InterruptedException {
        byte[] acceptData = ByteBuffer.allocate(ACCEPT_DATA_BYTES)
                .put(ControlChannel.PROTOCOL_ID)
                .putLong(RANDOM.nextLong())
                .array();
        byte[] token = dataConnectionToken(acceptData);
        try (ControlChannel control = awaitClient(listener, acceptData, perf.timeout())) {
            return run(
                    perf, control, (queues, index) -> accept(perf, control, listener, token, queues, index), observer);
        }
    }

    static List<PerfResult> run(
            Perf perf, ControlChannel control, @Nullable PairConnector connector, PerfObserver observer)
            throws InterruptedException {
        List<PerfResult> results = new PerfServer(perf, control, observer).run(connector);
        // Leaving first could flush the client's last message before it is acknowledged.
        control.link.awaitDisconnect(perf.timeout());
        return results;
    }

    private static ControlChannel awaitClient(Listener listener, byte[] acceptData, Duration timeout)
            throws InterruptedException {
        while (true) {
            try (ConnectRequest request = listener.take()) {
                try {
                    if (matchOrReject(request, ControlChannel.PROTOCOL_ID)) {
                        return ControlChannel.establish(request, acceptData, timeout);
                    }
                } catch (ConnectionException e) {
                    // A client that withdrew its request may ask again.
                    if (e.reason() != ConnectionException.Reason.REJECTED
                            && e.reason() != ConnectionException.Reason.TIMED_OUT) {
                        throw e;
                    }
                }
            }
        }
    }

    private static boolean matchOrReject(ConnectRequest request, byte[] expected) {
        if (ControlChannel.startsWith(request.peerPrivateData(), expected)) {
            return true;
        }
        try (request) {
            request.reject(REJECT_DATA);
        } catch (ConnectionException gaveUp) {
            // The other side withdrew its request, so there is nothing to reject.
        }
        return false;
    }

    private static Connection accept(
            Perf perf, ControlChannel control, Listener listener, byte[] token, DataQueues queues, int index)
            throws InterruptedException {
        Deadline deadline = Deadline.after(perf.timeout());
        while (!deadline.hasExpired()) {
            control.check(Duration.ZERO);
            ConnectRequest request = listener.poll(ControlChannel.POLL_INTERVAL).orElse(null);
            if (request != null && matchOrReject(request, token)) {
                try (request) {
                    queues.createPair(index, request);
                    return request.accept(MessageChannel.toConnParam(MessageLink.EMPTY), perf.timeout());
                }
            }
        }
        throw new PerfException(
                control + " did not connect its queue pairs within " + SharedSettings.seconds(perf.timeout()));
    }

    @Override
    PerfResult measure(LoopRunner loops, long size, Duration warmUp) throws InterruptedException {
        if (warmUp.isPositive()) {
            runPass(loops, size);
        }
        runPass(loops, size);
        PerfResult result = control.receive(
                Kind.RESULT, message -> ResultCodec.read(message, loops.dataPath.origin(), size, perf.isLatency()));
        control.acknowledge();
        return result;
    }

    private void runPass(LoopRunner loops, long size) throws InterruptedException {
        control.receive(Kind.START, message -> message);
        ResponderLoop responder = perf.settings.isTwoSided() ? new ResponderLoop(perf, loops.dataPath, size) : null;
        Future<Long> loop = responder == null ? null : loops.start(responder);
        control.send(Kind.START, MessageLink.EMPTY);
        Optional<Long> sent = Optional.empty();
        while (sent.isEmpty()) {
            control.requireHeartbeat();
            if (loop != null) {
                loops.await(loop, Duration.ZERO);
            }
            sent = control.poll(Kind.STOP, ControlChannel.POLL_INTERVAL, ResultCodec::readCount);
        }
        long received = 0;
        if (responder != null && loop != null) {
            responder.finish(sent.get());
            received = loops.await(loop, perf.timeout())
                    .orElseThrow(
                            () -> new PerfException("the traffic with " + control + " did not end when it said so"));
        }
        control.send(Kind.STOP, ResultCodec.writeCount(received));
    }
}
