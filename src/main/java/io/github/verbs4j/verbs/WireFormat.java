package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Frames a serialised value of a fixed size: one byte for its kind, one for the format's version, then its fields. */
record WireFormat(String what, char kind, int bytes) {
    private static final int VERSION = 1;

    ByteBuffer start() {
        return ByteBuffer.allocate(bytes).put((byte) kind).put((byte) VERSION);
    }

    /** Returns the fields, big-endian. Later bytes are ignored, as the connection manager pads private data. */
    ByteBuffer open(MemorySegment source, long offset) {
        // A peer may be writing to the source, so only this copy is checked and decoded.
        byte[] data = slice(source, offset).toArray(JAVA_BYTE);
        if (data[0] != kind) {
            throw new IllegalArgumentException("the bytes are not " + what + ": they begin with 0x"
                    + HexFormat.of().toHexDigits(data[0]) + ", not '" + kind + "'");
        }
        if (data[1] != VERSION) {
            throw new IllegalArgumentException(what + " in format " + Byte.toUnsignedInt(data[1])
                    + " cannot be read, only format " + VERSION + "; upgrade verbs4j");
        }
        return ByteBuffer.wrap(data, 2, bytes - 2);
    }

    void write(byte[] data, MemorySegment target, long offset) {
        if (target.isReadOnly()) {
            throw new IllegalArgumentException(what + " cannot be written to read-only memory; give a writable target");
        }
        slice(target, offset).copyFrom(MemorySegment.ofArray(data));
    }

    private MemorySegment slice(MemorySegment memory, long offset) {
        long left = memory.byteSize() - Require.range("offset", offset, 0, memory.byteSize());
        if (left < bytes) {
            throw new IllegalArgumentException(what + " takes " + bytes + " bytes, but only " + left + " were given");
        }
        return memory.asSlice(offset, bytes);
    }
}
