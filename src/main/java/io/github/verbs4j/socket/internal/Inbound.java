package io.github.verbs4j.socket.internal;

import java.net.ProtocolException;

/**
 * The receiving direction. The peer fills the ring in order, and is granted each half again once it has been read. So
 * counts of bytes describe it all, and a message's credit can be returned before its bytes are read.
 */
final class Inbound {
    /** How many data messages the peer may send ahead. */
    static final int CREDITS = 128;

    final int half;

    private final Ring ring;
    private final long tableSlots;

    // Positions in the stream: consumed <= received <= granted.
    private long consumed;
    private long received;
    private long granted;

    private long messages;
    private long messageLimit = CREDITS;

    Inbound(Ring ring, Hello peer) {
        this.ring = ring;
        half = ring.size / 2;
        granted = half;
        tableSlots = peer.table().length() / Grant.BYTES;
    }

    void onData(int length) throws ProtocolException {
        if (messages == messageLimit) {
            throw new ProtocolException("it sent data message " + (messages + 1) + " with credit for " + messageLimit);
        }
        long room = Math.min(granted - received, half - received % half);
        if (length == 0 || length > room) {
            throw new ProtocolException("it announced " + length + " bytes, with " + room + " left in its grant");
        }
        messages++;
        received += length;
    }

    int available() {
        return (int) (received - consumed);
    }

    /** Copies up to the end of a half at most, so that the half can be granted before the next is copied. */
    int read(Object target, long offset, long length) {
        int count = (int) Math.min(Math.min(length, available()), half - consumed % half);
        ring.get(ring.offsetOf(consumed), target, offset, count);
        consumed += count;
        return count;
    }

    void discard() {
        consumed = received;
    }

    boolean owesCredit() {
        return owesGrant() || messageLimit - messages <= CREDITS / 2;
    }

    private boolean owesGrant() {
        return granted + half - consumed <= ring.size;
    }

    void sendCredit(Wire wire, long id) {
        messageLimit = messages + CREDITS;
        int message = Message.of(Message.CREDIT, (int) messageLimit & Message.SEQUENCE_MASK);
        if (owesGrant()) {
            wire.sendGrant(id, message, granted / half % tableSlots, ring.offsetOf(granted), half);
            granted += half;
        } else {
            wire.sendMessage(id, message);
        }
    }
}
