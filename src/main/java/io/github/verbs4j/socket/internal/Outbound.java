package io.github.verbs4j.socket.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.verbs.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.net.ProtocolException;

/**
 * The sending direction. It takes only bytes that the peer has granted room for, so a close never has to wait for the
 * peer to read. Bytes that lack a credit wait in the ring, and then go together in one message.
 */
final class Outbound {
    /** As in rsockets. The device moves one piece while the next is copied. */
    private static final int LONGEST_MESSAGE = 64 << 10;

    private static final int MOST_UNUSED_CREDITS = 8;

    final Ring ring;

    private final MemorySegment table;
    private final RemoteRegion[] grants;
    private final int window;

    /**
     * librdmacm posts only as many receives as it gives credits, although control messages use receives too. On iWARP
     * one message too many ends the connection, so some credits are never used.
     */
    private final int unusedCredits;

    private int credits;
    private long sequence;

    private long grantsTaken = 1;
    private long grantsFilled;
    private long grantOffset;

    // Positions in the stream: completed <= posted <= written <= granted.
    private long completed;
    private long posted;
    private long written;
    private long granted;

    Outbound(Ring ring, MemorySegment table, Hello peer) {
        this.ring = ring;
        this.table = table;
        grants = new RemoteRegion[] {peer.firstGrant(), peer.firstGrant()};
        granted = peer.firstGrant().length();
        window = peer.credits();
        credits = window;
        unusedCredits = Math.min(MOST_UNUSED_CREDITS, window / 4);
    }

    void onCredit(int limit) throws ProtocolException {
        int offered = (int) (limit - sequence) & Message.SEQUENCE_MASK;
        if (offered < credits || offered > window) {
            throw new ProtocolException("it gave credit for " + offered + " more messages, where only " + credits
                    + " to " + window + " are possible");
        }
        credits = offered;
    }

    /** Returns false if the next slot of the table is empty. */
    boolean takeGrant() throws ProtocolException {
        int slot = (int) (grantsTaken % Grant.SLOTS);
        long start = (long) slot * Grant.BYTES;
        long length = Integer.toUnsignedLong(table.get(JAVA_INT, start + Grant.LENGTH));
        if (length == 0) {
            return false;
        }
        if (grantsTaken - grantsFilled == Grant.SLOTS) {
            throw new ProtocolException("it replaced a grant that was still in use");
        }
        // The length is the last field that the device writes.
        VarHandle.acquireFence();
        long address = table.get(JAVA_LONG, start + Grant.ADDRESS);
        int key = table.get(JAVA_INT, start + Grant.KEY);
        table.set(JAVA_INT, start + Grant.LENGTH, 0);
        // A peer grants the same two halves again and again, so this allocates only at first.
        RemoteRegion last = grants[slot];
        if (last.address() != address || last.key() != key || last.length() != length) {
            grants[slot] = Grant.region(address, key, length);
        }
        grantsTaken++;
        granted += length;
        return true;
    }

    /** How many bytes can be written now. */
    int room() {
        return (int) Math.min(granted - written, ring.size - (written - completed));
    }

    /** Copies one message's worth at most. */
    int write(Object source, long offset, long length) {
        int start = ring.offsetOf(written);
        int count = (int) Math.min(Math.min(length, room()), Math.min(LONGEST_MESSAGE, ring.size - start));
        ring.put(start, source, offset, count);
        written += count;
        return count;
    }

    boolean hasUnposted() {
        return posted < written;
    }

    boolean hasCredit() {
        return credits > unusedCredits;
    }

    int nextLength() {
        long inGrant = currentGrant().length() - grantOffset;
        int inRing = ring.size - ring.offsetOf(posted);
        return (int) Math.min(Math.min(written - posted, inGrant), Math.min(LONGEST_MESSAGE, inRing));
    }

    private RemoteRegion currentGrant() {
        return grants[(int) (grantsFilled % Grant.SLOTS)];
    }

    void sendData(Wire wire, long id, int length) {
        RemoteRegion grant = currentGrant();
        wire.sendData(id, ring.offsetOf(posted), length, grant, grantOffset);
        credits--;
        sequence++;
        posted += length;
        grantOffset += length;
        if (grantOffset == grant.length()) {
            grantsFilled++;
            grantOffset = 0;
        }
    }

    long messagesSent() {
        return sequence;
    }

    void onCompleted(int bytes) {
        completed += bytes;
    }

    /** The bytes that were written and are not known to have left. */
    long unconfirmed() {
        return written - completed;
    }
}
