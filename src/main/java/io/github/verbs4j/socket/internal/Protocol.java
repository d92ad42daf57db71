package io.github.verbs4j.socket.internal;

import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;

/**
 * One connection's protocol: it checks each message that arrives, and decides what to send next. The send queue's room is
 * counted apart from the peer's credits, because send and receive completions are not ordered against each other.
 *
 * <p>Not thread-safe.
 */
final class Protocol {
    /** For a message that does not say how many bytes were written with it, as on iWARP. */
    static final long UNKNOWN_LENGTH = -1;

    /** Data leaves this much of the send queue free, so that credits can always be sent. */
    private static final int CONTROL_SLOTS = 8;

    /** A completion can wake a thread, so only one message in this many asks for one. */
    private static final int SIGNAL_INTERVAL = 16;

    /** How far a direction has come. Each state includes the earlier ones. */
    private enum State {
        OPEN,
        SHUT_DOWN,
        CLOSED
    }

    final Inbound in;
    final Outbound out;

    private final Wire wire;

    private State wanted = State.OPEN;
    private State announced = State.OPEN;
    private State peer = State.OPEN;

    private boolean awaitsFirstMessage;
    private boolean endHasLeft;

    private int inFlight;
    private int unsignaledMessages;
    private int unsignaledBytes;

    Protocol(Wire wire, Ring receiveRing, Ring sendRing, MemorySegment table, Hello peer) {
        this.wire = wire;
        in = new Inbound(receiveRing, peer);
        out = new Outbound(sendRing, table, peer);
    }

    /** Has this side send nothing until the peer has. That will not be long, as each side begins by owing a grant. */
    void awaitFirstMessage() {
        awaitsFirstMessage = true;
    }

    /** {@code written} is how many bytes the device says were written with the message. */
    void onMessage(int message, long written) throws ProtocolException {
        awaitsFirstMessage = false;
        int value = Message.value(message);
        if (Message.kind(message) == Message.DATA) {
            if (peer != State.OPEN) {
                throw new ProtocolException("it sent data after the end of its stream");
            }
            requireWritten(written, value);
            in.onData(value);
        } else if (Message.kind(message) == Message.CREDIT) {
            out.onCredit(value);
            takeGrants(written);
        } else if (message == Message.DISCONNECT) {
            peer = State.CLOSED;
        } else if (message == Message.SHUTDOWN) {
            peer = peer == State.OPEN ? State.SHUT_DOWN : peer;
        } else if (message != Message.KEEP_ALIVE) {
            throw new ProtocolException("it sent the unknown message 0x" + Integer.toHexString(message));
        }
    }

    private static void requireWritten(long written, int announced) throws ProtocolException {
        if (written != UNKNOWN_LENGTH && written != announced) {
            throw new ProtocolException("it wrote " + written + " bytes with a message that is for " + announced);
        }
    }

    private void takeGrants(long written) throws ProtocolException {
        if (written == UNKNOWN_LENGTH) {
            // This may find the grant of a later message. That message then finds none, or the next.
            out.takeGrant();
        } else if (written != 0) {
            requireWritten(written, Grant.BYTES);
            if (!out.takeGrant()) {
                throw new ProtocolException("its grant is empty, or is not in the next slot of the table");
            }
        }
    }

    /** A signalled message has completed, and with it those before. */
    void onCompleted(long id) {
        inFlight -= (int) (id >>> Integer.SIZE);
        out.onCompleted((int) id);
        endHasLeft |= announced != State.OPEN && inFlight == unsignaledMessages;
    }

    /** Sends all that is due and has room. */
    void flush() {
        if (awaitsFirstMessage) {
            return;
        }
        while (owesCredit() && inFlight < Wire.DEPTH) {
            in.sendCredit(wire, nextId(0, false));
        }
        if (peer == State.CLOSED) {
            return;
        }
        while (out.hasUnposted() && out.hasCredit() && inFlight < Wire.DEPTH - CONTROL_SLOTS) {
            int length = out.nextLength();
            out.sendData(wire, nextId(length, false), length);
        }
        if (announced != wanted && !out.hasUnposted() && inFlight < Wire.DEPTH) {
            wire.sendMessage(nextId(0, true), wanted == State.CLOSED ? Message.DISCONNECT : Message.SHUTDOWN);
            announced = wanted;
        }
    }

    private boolean owesCredit() {
        return in.owesCredit() && peer == State.OPEN && announced != State.CLOSED;
    }

    /** Counts a message as in flight. A signalled one's id holds the messages and bytes that its completion frees. */
    private long nextId(int bytes, boolean signal) {
        inFlight++;
        unsignaledMessages++;
        unsignaledBytes += bytes;
        if (!signal && unsignaledMessages < SIGNAL_INTERVAL && unsignaledBytes < out.ring.size / 4) {
            return Wire.UNSIGNALED;
        }
        long id = ((long) unsignaledMessages << Integer.SIZE) | unsignaledBytes;
        unsignaledMessages = 0;
        unsignaledBytes = 0;
        return id;
    }

    /** Makes the device find out whether the peer is there, unless a message in flight will show that. */
    void probe() {
        if (inFlight == unsignaledMessages && peer != State.CLOSED && !awaitsFirstMessage) {
            wire.sendProbe(nextId(0, true));
        }
    }

    /** Whether so many bytes can be written and sent with what is known now, and some room to spare. */
    boolean canSend(long bytes) {
        return bytes <= out.room() && out.hasCredit() && inFlight < Wire.DEPTH / 2;
    }

    /** Whether something is due that {@link #flush} can send only after a completion. */
    boolean hasBacklog() {
        return owesCredit() || (peer != State.CLOSED && (out.hasUnposted() || announced != wanted));
    }

    void shutDown() {
        wanted = wanted == State.OPEN ? State.SHUT_DOWN : wanted;
    }

    void close() {
        wanted = State.CLOSED;
    }

    /** Whether everything has left, the closing message included. */
    boolean isDrained() {
        return announced == State.CLOSED && inFlight == 0;
    }

    /** Whether a message that ends this side's stream has completed. */
    boolean endHasLeft() {
        return endHasLeft;
    }

    boolean peerWritesNoMore() {
        return peer != State.OPEN;
    }

    boolean peerHasClosed() {
        return peer == State.CLOSED;
    }
}
