package io.github.verbs4j.perf;

import io.github.verbs4j.internal.util.Deadline;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * The steps of perftest's protocol. Each is a swap: the client writes some bytes, and the server answers with as many.
 * It is for one thread.
 */
final class PerftestLink {
    /** The protocol carries neither settings nor reasons, and differing settings are the usual cause of a failure. */
    static final String ADVICE =
            "; see its output, and check that both sides run the same test with the same -c, -s, -a, -n and -q";

    /** Version 6.06 writes "done" and a NUL last, and fails if it cannot. */
    private static final int FAREWELL_BYTES = 5;

    final TcpLink tcp;

    PerftestLink(TcpLink tcp) {
        this.tcp = tcp;
    }

    byte[] swap(byte[] ours) throws InterruptedException {
        return swap(ours, false);
    }

    int swapInt(int ours) throws InterruptedException {
        return ByteBuffer.wrap(
                        swap(ByteBuffer.allocate(Integer.BYTES).putInt(ours).array()))
                .getInt();
    }

    long swapLong(long ours) throws InterruptedException {
        return ByteBuffer.wrap(
                        swap(ByteBuffer.allocate(Long.BYTES).putLong(ours).array()))
                .getLong();
    }

    /** Returns the peer's record, in whichever form it came. */
    PerftestKeys swapKeys(PerftestKeys ours) throws InterruptedException {
        try {
            return PerftestKeys.parse(swap(ours.toBytes(), true));
        } catch (IllegalArgumentException e) {
            throw mismatch("sent malformed keys: " + e.getMessage());
        }
    }

    private byte[] swap(byte[] ours, boolean keys) throws InterruptedException {
        if (tcp.client) {
            write(ours);
        }
        Deadline deadline = Deadline.after(tcp.timeout);
        int length = keys ? PerftestKeys.SHORT_BYTES : ours.length;
        require(length, deadline);
        if (keys && tcp.peek(length - 1) != 0) {
            length = PerftestKeys.LONG_BYTES;
            require(length, deadline);
        }
        byte[] theirs = tcp.take(length);
        if (!tcp.client) {
            write(ours);
        }
        return theirs;
    }

    private void write(byte[] bytes) throws InterruptedException {
        if (!tcp.write(bytes)) {
            throw disconnected();
        }
    }

    private void require(int bytes, Deadline deadline) throws InterruptedException {
        if (!tcp.awaitInput(bytes, deadline)) {
            throw tcp.hasEnded() ? disconnected() : mismatch("was silent for " + SharedSettings.seconds(tcp.timeout));
        }
    }

    /** Waits for the peer to begin its next step, and returns false if the limit passes first. */
    boolean awaitNextStep(Duration limit) throws InterruptedException {
        return tcp.awaitInput(1, Deadline.after(limit)) || tcp.hasEnded();
    }

    /** Waits for the peer to finish too, since its last request may still need this side's queue pair. */
    void finish() throws InterruptedException {
        tcp.finish(FAREWELL_BYTES);
    }

    PerfException disconnected() {
        return mismatch("disconnected before the run was over");
    }

    PerfException mismatch(String symptom) {
        return new PerfException(this + " " + symptom + ADVICE);
    }

    @Override
    public String toString() {
        return tcp.toString();
    }
}
