package io.github.verbs4j.internal.software.wire;

import io.github.verbs4j.internal.binding.Opcodes;
import java.nio.ByteBuffer;

/**
 * One message between two processes. The constructors check all that needs no context, so that no frame exists whose
 * fields contradict each other. Payloads and headers are borrowed: they last only for the call that passes them.
 */
public sealed interface Frame {
    int MAX_PAYLOAD_BYTES = 64 << 10;
    int MAX_MESSAGE_BYTES = 1 << 30;
    int MAX_DATAGRAM_BYTES = 4096;
    int MAX_PRIVATE_BYTES = 196;
    int ROUTE_HEADER_BYTES = 40;
    ByteBuffer NO_BYTES = ByteBuffer.allocate(0).asReadOnlyBuffer();

    /** Asks for a connection, or looks up a datagram service. */
    record Connect(int space, int queuePairType, int typeOfService, int sourcePort, HandshakeParams params)
            implements Frame {}

    /** The request has reached a listener, so a long wait for its answer is not a stall. */
    record Pending() implements Frame {}

    /** {@code portAddress} is where the accepting process takes datagrams. */
    record Accept(int portAddress, HandshakeParams params) implements Frame {}

    record Reject(int reason, ByteBuffer data) implements Frame {
        public Reject {
            ProtocolViolation.unless(data.remaining() <= MAX_PRIVATE_BYTES, "private data is too long");
        }
    }

    record Establish() implements Frame {}

    record Disconnect() implements Frame {}

    /** One fragment of a work request: {@code bytes} of its {@code length}, from {@code offset}. It gets one reply. */
    record Request(
            int queuePairType,
            int opcode,
            boolean solicited,
            int source,
            int destination,
            int psn,
            int srq,
            int word,
            int key,
            long address,
            long compareOrAdd,
            long swap,
            int length,
            int offset,
            int bytes,
            ByteBuffer payload)
            implements Frame {
        public Request {
            ProtocolViolation.unless(
                    opcode < Integer.SIZE
                            && Opcodes.Sets.contains(Opcodes.Sets.RELIABLE, opcode)
                            && opcode != Opcodes.BIND_MW
                            && opcode != Opcodes.LOCAL_INV,
                    "an opcode is unknown");
            ProtocolViolation.unless(length >= 0 && length <= MAX_MESSAGE_BYTES, "a message is too long");
            ProtocolViolation.unless(
                    offset >= 0
                            && offset < Math.max(1, length)
                            && bytes == Math.min(MAX_PAYLOAD_BYTES, length - offset),
                    "a fragment does not fit its message");
            ProtocolViolation.unless(
                    !isWord(opcode) || (length == Long.BYTES && offset == 0), "an atomic is not of 8 bytes");
            ProtocolViolation.unless(
                    payload.remaining() == (carriesPayload(opcode) ? bytes : 0), "a payload has the wrong length");
        }

        public static boolean isWord(int opcode) {
            return opcode == Opcodes.ATOMIC_WRITE || Opcodes.Sets.contains(Opcodes.Sets.ATOMICS, opcode);
        }

        public static boolean carriesPayload(int opcode) {
            return opcode != Opcodes.RDMA_READ && !isWord(opcode);
        }

        public boolean isLast() {
            return offset + bytes == length;
        }
    }

    /** {@code outcome} is a completion status, -1 if the request was ignored, or -2 minus an RNR timer's code. */
    record Reply(int outcome, ByteBuffer payload) implements Frame {
        public Reply {
            ProtocolViolation.unless(payload.remaining() <= MAX_PAYLOAD_BYTES, "a payload is too long");
        }
    }

    /** {@code header} is empty if the packet has no route header. */
    record Datagram(
            boolean immediate,
            boolean solicited,
            int source,
            int destination,
            int qkey,
            int word,
            int sourceLid,
            int pathBits,
            int serviceLevel,
            ByteBuffer header,
            ByteBuffer payload)
            implements Frame {
        public Datagram {
            ProtocolViolation.unless(source >>> 24 == 0, "a queue pair number has more than 24 bits");
            ProtocolViolation.unless(
                    !header.hasRemaining() || header.remaining() == ROUTE_HEADER_BYTES,
                    "a route header has the wrong length");
            ProtocolViolation.unless(payload.remaining() <= MAX_DATAGRAM_BYTES, "a datagram is too long");
        }
    }
}
