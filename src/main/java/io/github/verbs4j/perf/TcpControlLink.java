package io.github.verbs4j.perf;

import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.tools.MessageLink;
import io.github.verbs4j.verbs.CompletionStatus;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;

/**
 * Control messages over TCP, for EFA, which has no RC and no connection manager, and whose SRD keeps no order. Each side
 * first writes the protocol id. A message is then a 16-bit big-endian length and that many bytes.
 */
final class TcpControlLink implements MessageLink {
    private final TcpLink tcp;
    private int unanswered;

    TcpControlLink(TcpLink tcp) throws InterruptedException {
        this.tcp = tcp;
        byte[] id = ControlChannel.PROTOCOL_ID;
        if (!tcp.write(id)
                || !tcp.awaitInput(id.length, Deadline.after(tcp.timeout))
                || !Arrays.equals(tcp.take(id.length), id)) {
            throw new PerfException(
                    tcp + " did not greet as this version of verbs4j perf does; give both sides the same"
                            + " transport, and give --perftest to both sides or to neither");
        }
    }

    @Override
    public Optional<CompletionStatus> send(byte[] message, Duration timeout) throws InterruptedException {
        unanswered++;
        byte[] framed = ByteBuffer.allocate(Short.BYTES + message.length)
                .putShort((short) message.length)
                .put(message)
                .array();
        return Optional.of(tcp.write(framed) ? CompletionStatus.SUCCESS : CompletionStatus.FLUSHED);
    }

    @Override
    public void sendLast(byte[] message, Duration timeout) throws InterruptedException {
        send(message, timeout);
    }

    @Override
    public Optional<Arrival> poll(Duration limit) throws InterruptedException {
        Deadline deadline = Deadline.after(limit);
        // Asked first, since bytes that come just after a wait has run out must not be mistaken for a cut message.
        boolean hadEnded = tcp.hasEnded();
        if (tcp.awaitInput(Short.BYTES, deadline)) {
            int length = (tcp.peek(0) << Byte.SIZE) | tcp.peek(1);
            if (length > ControlChannel.CAPACITY.messageBytes()) {
                throw new PerfException(tcp + " sent a message of " + length + " bytes, but the limit is "
                        + ControlChannel.CAPACITY.messageBytes());
            }
            if (tcp.awaitInput(Short.BYTES + length, deadline)) {
                tcp.take(Short.BYTES);
                unanswered = Math.max(0, unanswered - 1);
                return Optional.of(new Arrival(CompletionStatus.SUCCESS, ByteBuffer.wrap(tcp.take(length))));
            }
        }
        if (hadEnded) {
            return Optional.of(new Arrival(CompletionStatus.FLUSHED, ByteBuffer.wrap(EMPTY)));
        }
        return tcp.hasEnded() ? poll(Duration.ZERO) : Optional.empty();
    }

    @Override
    public boolean isAnswered() {
        return unanswered == 0;
    }

    @Override
    public boolean awaitDisconnect(Duration timeout) throws InterruptedException {
        return !tcp.awaitInput(1, Deadline.after(timeout)) && tcp.hasEnded();
    }

    @Override
    public void close() {
        tcp.close();
    }
}
