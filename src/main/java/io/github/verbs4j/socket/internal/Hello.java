package io.github.verbs4j.socket.internal;

import io.github.verbs4j.verbs.RemoteRegion;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * What each side says in the handshake's private data ({@code struct rs_conn_data}).
 *
 * @param order the byte order of its host
 * @param credits how many data messages it takes before it gives more credit
 * @param table where it wants grants written
 * @param firstGrant where the first bytes for it go
 */
record Hello(ByteOrder order, int credits, RemoteRegion table, RemoteRegion firstGrant) {
    static final int BYTES = 40;

    private static final int VERSION = 1;
    private static final int BIG_ENDIAN_FLAG = 1;

    byte[] toBytes() {
        return ByteBuffer.allocate(BYTES)
                .put((byte) VERSION)
                .put((byte) (order.equals(ByteOrder.BIG_ENDIAN) ? BIG_ENDIAN_FLAG : 0))
                .putShort((short) credits)
                .putInt(0) // Reserved, and the size of an iomap table, of which there is none.
                .putLong(table.address())
                .putInt(table.key())
                .putInt((int) (table.length() / Grant.BYTES))
                .putLong(firstGrant.address())
                .putInt(firstGrant.key())
                .putInt((int) firstGrant.length())
                .array();
    }

    static Hello parse(byte[] privateData) throws ProtocolException {
        if (privateData.length < BYTES) {
            throw new ProtocolException("its handshake has " + privateData.length + " bytes, and not " + BYTES);
        }
        ByteBuffer fields = ByteBuffer.wrap(privateData);
        int version = Byte.toUnsignedInt(fields.get());
        if (version != VERSION) {
            throw new ProtocolException("its handshake has the version " + version + ", and not " + VERSION);
        }
        ByteOrder order = (fields.get() & BIG_ENDIAN_FLAG) == 0 ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
        int credits = Short.toUnsignedInt(fields.getShort());
        if (credits == 0) {
            throw new ProtocolException("its handshake gives no credits");
        }
        fields.getInt();
        long tableAddress = fields.getLong();
        int tableKey = fields.getInt();
        long slots = Integer.toUnsignedLong(fields.getInt());
        if (slots < Grant.SLOTS) {
            throw new ProtocolException(
                    "its handshake has a table of " + slots + " slots, where " + Grant.SLOTS + " are needed");
        }
        return new Hello(
                order,
                credits,
                Grant.region(tableAddress, tableKey, slots * Grant.BYTES),
                Grant.region(fields.getLong(), fields.getInt(), Integer.toUnsignedLong(fields.getInt())));
    }
}
