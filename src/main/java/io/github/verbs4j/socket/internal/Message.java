package io.github.verbs4j.socket.internal;

/** The 32-bit messages of rsockets. The top three bits give the kind, and the rest a value. */
final class Message {
    /** The value is the number of bytes that were just written into the ring. */
    static final int DATA = 0;

    /** The value's low 16 bits are the count of data messages that the sender may reach. A grant may come with it. */
    static final int CREDIT = 4;

    static final int CONTROL = 7;

    /** The sender neither reads nor writes any more. */
    static final int DISCONNECT = of(CONTROL, 0);

    static final int KEEP_ALIVE = of(CONTROL, 1);

    /** The sender writes no more. */
    static final int SHUTDOWN = of(CONTROL, 2);

    static final int SEQUENCE_MASK = 0xFFFF;

    private static final int VALUE_BITS = 29;

    private Message() {}

    static int of(int kind, int value) {
        return (kind << VALUE_BITS) | value;
    }

    static int kind(int message) {
        return message >>> VALUE_BITS;
    }

    static int value(int message) {
        return message & ((1 << VALUE_BITS) - 1);
    }
}
