package io.github.verbs4j.cm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/** How much private data each message of the handshake carries. */
enum PrivateData {
    CONNECT(56, 180),
    ACCEPT(196, 136),
    REJECT(148, 136);

    private static final int IWARP_LIMIT = 252;

    private final int connectedLimit;
    private final int datagramLimit;

    PrivateData(int connectedLimit, int datagramLimit) {
        this.connectedLimit = connectedLimit;
        this.datagramLimit = datagramLimit;
    }

    static byte[] requireCarriable(byte[] data) {
        if (data.length > IWARP_LIMIT) {
            throw new IllegalArgumentException(
                    "private data has " + data.length + " bytes, but InfiniBand and RoCE carry at most "
                            + CONNECT.connectedLimit + " on a connect and " + ACCEPT.connectedLimit
                            + " on an accept, and iWARP at most " + IWARP_LIMIT + "; send the rest in a message");
        }
        return data;
    }

    void requireFits(byte[] data, Device device, CmIdNode id) {
        int limit = device.transport() == Transport.IWARP
                ? id.fabric.backend.provider(id.context()).iwarpPrivateDataLimit()
                : id.type == QueuePairType.UD ? datagramLimit : connectedLimit;
        if (data.length > limit) {
            throw new IllegalArgumentException(
                    "private data has " + data.length + " bytes, but " + name().toLowerCase(Locale.ROOT)
                            + " carries at most " + limit + " on " + device.name() + "; send the rest in a message");
        }
    }

    static byte[] read(MemorySegment data, byte length) {
        return data.address() == 0
                ? new byte[0]
                : data.asSlice(0, Byte.toUnsignedInt(length)).toArray(JAVA_BYTE);
    }

    static MemorySegment allocate(Arena arena, byte[] data) {
        return data.length == 0 ? MemorySegment.NULL : arena.allocateFrom(JAVA_BYTE, data);
    }
}
