package io.github.verbs4j.socket.internal;

import io.github.verbs4j.verbs.RemoteRegion;
import java.net.ProtocolException;

/**
 * The layout of a grant ({@code struct rs_sge}): leave to write into part of a ring. The receiver writes it into the
 * sender's table, in the sender's byte order.
 */
final class Grant {
    static final int ADDRESS = 0;
    static final int KEY = 8;
    static final int LENGTH = 12;
    static final int BYTES = 16;

    /** The slots of a table. The handshake's grant counts as that of slot 0. */
    static final int SLOTS = 2;

    private Grant() {}

    /** Checks a range that a peer has named. Whether the peer really has it is for the device to find out. */
    static RemoteRegion region(long address, int key, long length) throws ProtocolException {
        if (length == 0 || Long.compareUnsigned(address + length - 1, address) < 0) {
            throw new ProtocolException("it granted " + length + " bytes at 0x" + Long.toHexString(address)
                    + ", which is no range of memory");
        }
        return new RemoteRegion(address, length, key);
    }
}
