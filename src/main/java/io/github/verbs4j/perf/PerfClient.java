package io.github.verbs4j.perf;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.perf.ControlChannel.Kind;
import io.github.verbs4j.perf.TimedLoop.Limit;
import io.github.verbs4j.perf.TimedLoop.Totals;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.tools.MessageLink;
import io.github.verbs4j.tools.SourceAddress;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Operation;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;

/** The side that posts and times. Meanwhile the calling thread sends heartbeats. */
final class PerfClient extends PerfSession {
    private record PassResult(Totals totals, long received) {}

    PerfClient(Perf perf, ControlChannel control, PerfObserver observer) {
        super(perf, control, observer);
    }

    static List<PerfResult> run(Perf perf, Fabric fabric, InetSocketAddress server, PerfObserver observer)
            throws InterruptedException {
        // Fails before connecting if HdrHistogram is missing.
        var _ = LoopRunner.newLatencies(perf, true);
        try (ControlChannel control = connectControl(perf, fabric, server)) {
            byte[] acceptData = control.connection.orElseThrow().peerPrivateData();
            if (!ControlChannel.startsWith(acceptData, ControlChannel.PROTOCOL_ID)
                    || acceptData.length < PerfServer.ACCEPT_DATA_BYTES) {
                throw new PerfException(control + " is not this version of verbs4j perf");
            }
            return new PerfClient(perf, control, observer)
                    .run((queues, index) -> connect(perf, control, queues, index));
        } catch (ConnectionException e) {
            if (ControlChannel.startsWith(e.privateData(), PerfServer.REJECT_DATA)) {
                throw new PerfException(
                        "the server at " + server.getAddress().getHostAddress() + " has another client", e);
            }
            throw e;
        }
    }

    /** iWARP gives up on a request after 10 seconds, whatever the timeout, so a slow server is asked again. */
    private static ControlChannel connectControl(Perf perf, Fabric fabric, InetSocketAddress server)
            throws InterruptedException {
        Deadline deadline = Deadline.after(perf.timeout());
        while (true) {
            try (Connector connector =
                    SourceAddress.resolve(fabric, perf.settings.deviceChoice(), server, perf.timeout())) {
                DeviceLimits.checkFeatures(perf, connector.context());
                return ControlChannel.establish(connector, ControlChannel.CONNECT_DATA, perf.timeout());
            } catch (ConnectionException e) {
                if (e.reason() != ConnectionException.Reason.TIMED_OUT || deadline.hasExpired()) {
                    throw e;
                }
            }
        }
    }

    private static Connection connect(Perf perf, ControlChannel control, DataQueues queues, int index)
            throws InterruptedException {
        Connection first = control.connection.orElseThrow();
        ConnParam token = MessageChannel.toConnParam(PerfServer.dataConnectionToken(first.peerPrivateData()));
        try (Connector connector = SourceAddress.resolve(
                control.context.fabric(), perf.settings.deviceChoice(), first.peerAddress(), perf.timeout())) {
            queues.createPair(index, connector);
            return connector.connect(token, perf.timeout());
        }
    }

    @Override
    PerfResult measure(LoopRunner loops, long size, Duration warmUp) throws InterruptedException {
        if (warmUp.isPositive()) {
            runPass(loops, size, Limit.of(warmUp), false);
        }
        PassResult outcome = runPass(loops, size, Limit.of(perf), true);
        long lost =
                perf.operation() == Operation.SEND ? Math.max(0, outcome.totals.iterations() - outcome.received) : 0;
        PerfResult result = loops.toResult(outcome.totals, size, lost);
        control.send(Kind.RESULT, ResultCodec.write(result));
        // On iWARP a completed send may not have arrived, and disconnecting before the answer could lose it.
        control.receive(Kind.ALIVE, message -> message);
        return result;
    }

    private PassResult runPass(LoopRunner loops, long size, Limit limit, boolean timed) throws InterruptedException {
        TimedLoop loop = loops.newLoop(size, limit);
        control.exchange(Kind.START, MessageLink.EMPTY, message -> message);
        Totals totals = loops.run(loop, size, timed ? limit : null);
        return new PassResult(
                totals,
                control.exchange(Kind.STOP, ResultCodec.writeCount(totals.iterations()), ResultCodec::readCount));
    }
}
