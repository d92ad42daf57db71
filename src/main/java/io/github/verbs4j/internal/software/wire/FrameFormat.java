package io.github.verbs4j.internal.software.wire;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** The bytes of a frame, big-endian: a 32-bit count of those that follow, a type, and the fields in their order. */
public final class FrameFormat {
    /** Each direction of a link starts with "V4JW" and the version. */
    public static final long PREAMBLE = 0x56344A57_00000001L;

    /** No frame has more than this besides its payload or private data. */
    public static final int MAX_OVERHEAD_BYTES = 80;

    public static final int MAX_FRAME_BYTES = MAX_OVERHEAD_BYTES + Frame.MAX_PAYLOAD_BYTES;

    private static final byte CONNECT = 1;
    private static final byte PENDING = 2;
    private static final byte ACCEPT = 3;
    private static final byte REJECT = 4;
    private static final byte ESTABLISH = 5;
    private static final byte DISCONNECT = 6;
    private static final byte REQUEST = 7;
    private static final byte REPLY = 8;
    private static final byte DATAGRAM = 9;

    private FrameFormat() {}

    /** The room that {@link #write} needs, or a little more. */
    public static int room(Frame frame) {
        return MAX_OVERHEAD_BYTES + tail(frame).remaining();
    }

    /** The bytes that run to the end of the frame. */
    private static ByteBuffer tail(Frame frame) {
        return switch (frame) {
            case Frame.Request request -> request.payload();
            case Frame.Reply reply -> reply.payload();
            case Frame.Datagram datagram -> datagram.payload();
            case Frame.Connect connect -> connect.params().data();
            case Frame.Accept accept -> accept.params().data();
            case Frame.Reject reject -> reject.data();
            case Frame.Pending _, Frame.Establish _, Frame.Disconnect _ -> Frame.NO_BYTES;
        };
    }

    public static void write(Frame frame, ByteBuffer out) {
        int start = out.position();
        out.putInt(0);
        switch (frame) {
            case Frame.Request request ->
                out.put(REQUEST)
                        .put((byte) request.queuePairType())
                        .put((byte) request.opcode())
                        .put(flag(request.solicited()))
                        .putInt(request.source())
                        .putInt(request.destination())
                        .putInt(request.psn())
                        .putInt(request.srq())
                        .putInt(request.word())
                        .putInt(request.key())
                        .putLong(request.address())
                        .putLong(request.compareOrAdd())
                        .putLong(request.swap())
                        .putInt(request.length())
                        .putInt(request.offset())
                        .putInt(request.bytes());
            case Frame.Reply reply -> out.put(REPLY).put((byte) reply.outcome());
            case Frame.Datagram datagram ->
                out.put(DATAGRAM)
                        .put(flag(datagram.immediate()))
                        .put(flag(datagram.solicited()))
                        .putInt(datagram.source())
                        .putInt(datagram.destination())
                        .putInt(datagram.qkey())
                        .putInt(datagram.word())
                        .putShort((short) datagram.sourceLid())
                        .put((byte) datagram.pathBits())
                        .put((byte) datagram.serviceLevel())
                        .put((byte) datagram.header().remaining())
                        .put(datagram.header().duplicate());
            case Frame.Connect connect ->
                write(
                        connect.params(),
                        out.put(CONNECT)
                                .putShort((short) connect.space())
                                .put((byte) connect.queuePairType())
                                .put((byte) connect.typeOfService())
                                .putShort((short) connect.sourcePort()));
            case Frame.Accept accept -> write(accept.params(), out.put(ACCEPT).putInt(accept.portAddress()));
            case Frame.Reject reject -> out.put(REJECT).put((byte) reject.reason());
            case Frame.Pending _ -> out.put(PENDING);
            case Frame.Establish _ -> out.put(ESTABLISH);
            case Frame.Disconnect _ -> out.put(DISCONNECT);
        }
        out.put(tail(frame).duplicate());
        out.putInt(start, out.position() - start - Integer.BYTES);
    }

    private static void write(HandshakeParams params, ByteBuffer out) {
        out.putInt(params.number())
                .putInt(params.psn())
                .put((byte) params.responderResources())
                .put((byte) params.initiatorDepth())
                .put((byte) params.retry())
                .put((byte) params.rnrRetry())
                .put(flag(params.flowControl()))
                .put(flag(params.srq()))
                .putInt(params.eceVendor())
                .putInt(params.eceOptions());
    }

    /** Reads all that follows a frame's count, or throws {@link ProtocolViolation}. */
    static Frame read(ByteBuffer in) {
        try {
            Frame frame = switch (in.get()) {
                case REQUEST ->
                    new Frame.Request(
                            octet(in),
                            octet(in),
                            flag(in),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            in.getLong(),
                            in.getLong(),
                            in.getLong(),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            rest(in));
                case REPLY -> new Frame.Reply(in.get(), rest(in));
                case DATAGRAM ->
                    new Frame.Datagram(
                            flag(in),
                            flag(in),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            in.getInt(),
                            in.getChar(),
                            octet(in),
                            octet(in),
                            take(in, octet(in)),
                            rest(in));
                case CONNECT -> new Frame.Connect(in.getChar(), octet(in), octet(in), in.getChar(), params(in));
                case ACCEPT -> new Frame.Accept(in.getInt(), params(in));
                case REJECT -> new Frame.Reject(octet(in), copy(rest(in)));
                case PENDING -> new Frame.Pending();
                case ESTABLISH -> new Frame.Establish();
                case DISCONNECT -> new Frame.Disconnect();
                default -> throw new ProtocolViolation("a frame's type is unknown");
            };
            ProtocolViolation.unless(!in.hasRemaining(), "a frame is longer than its fields");
            return frame;
        } catch (BufferUnderflowException e) {
            throw new ProtocolViolation("a frame is shorter than its fields");
        }
    }

    private static HandshakeParams params(ByteBuffer in) {
        return new HandshakeParams(
                in.getInt(),
                in.getInt(),
                octet(in),
                octet(in),
                octet(in),
                octet(in),
                flag(in),
                flag(in),
                in.getInt(),
                in.getInt(),
                copy(rest(in)));
    }

    private static ByteBuffer copy(ByteBuffer borrowed) {
        return ByteBuffer.allocate(borrowed.remaining()).put(borrowed).flip();
    }

    private static byte flag(boolean value) {
        return (byte) (value ? 1 : 0);
    }

    private static boolean flag(ByteBuffer in) {
        int value = octet(in);
        ProtocolViolation.unless(value <= 1, "a flag is neither 0 nor 1");
        return value == 1;
    }

    private static int octet(ByteBuffer in) {
        return Byte.toUnsignedInt(in.get());
    }

    private static ByteBuffer rest(ByteBuffer in) {
        return take(in, in.remaining());
    }

    static ByteBuffer take(ByteBuffer in, int bytes) {
        if (bytes > in.remaining()) {
            throw new BufferUnderflowException();
        }
        ByteBuffer taken = in.slice(in.position(), bytes);
        in.position(in.position() + bytes);
        return taken;
    }
}
