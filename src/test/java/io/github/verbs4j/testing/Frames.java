package io.github.verbs4j.testing;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;

/** Builds IPv4 Ethernet frames and verifies their checksums in software. */
public final class Frames {
    public static final int IP_OFFSET = 14;
    public static final int TRANSPORT_OFFSET = IP_OFFSET + 20;
    public static final int UDP_PAYLOAD_OFFSET = TRANSPORT_OFFSET + 8;
    public static final int TCP_PAYLOAD_OFFSET = TRANSPORT_OFFSET + 20;

    private static final int TCP = 6;
    private static final int UDP = 17;

    private Frames() {}

    /** Returns a UDP datagram whose checksums are zero. */
    public static byte[] buildUdpFrame(
            String source, int sourcePort, String destination, int destinationPort, String text) {
        byte[] payload = text.getBytes(UTF_8);
        return buildIpv4Headers(source, destination, UDP, 8 + payload.length)
                .putShort((short) sourcePort)
                .putShort((short) destinationPort)
                .putShort((short) (8 + payload.length))
                .putShort((short) 0)
                .put(payload)
                .array();
    }

    /** Returns a UDP datagram between two fixed hosts, long enough to need no padding. */
    public static byte[] buildUdpFrame(int destinationPort, String text) {
        return buildUdpFrame("192.0.2.1", 40_000, "192.0.2.2", destinationPort, "%-18s".formatted(text));
    }

    /** Returns a TCP segment with ACK set and no payload, whose checksums are zero. */
    public static byte[] buildTcpFrame(
            String source, int sourcePort, String destination, int destinationPort, int sequence) {
        return buildIpv4Headers(source, destination, TCP, 20)
                .putShort((short) sourcePort)
                .putShort((short) destinationPort)
                .putInt(sequence)
                .putInt(1)
                .putShort((short) 0x5010)
                .putShort((short) 1024)
                .array();
    }

    private static ByteBuffer buildIpv4Headers(String source, String destination, int protocol, int transportBytes) {
        InetAddress destinationAddress = InetAddress.ofLiteral(destination);
        byte[] address = destinationAddress.getAddress();
        byte[] mac = destinationAddress.isMulticastAddress()
                ? new byte[] {1, 0, 0x5e, (byte) (address[1] & 0x7F), address[2], address[3]}
                : HexFormat.of().parseHex("020000000002");
        return ByteBuffer.allocate(TRANSPORT_OFFSET + transportBytes)
                .put(mac)
                .put(HexFormat.of().parseHex("02000000000108004500"))
                .putShort((short) (20 + transportBytes))
                .putInt(0x4000)
                .put((byte) 64)
                .put((byte) protocol)
                .putShort((short) 0)
                .put(InetAddress.ofLiteral(source).getAddress())
                .put(address);
    }

    public static byte[] insertVlanTag(byte[] frame, int tag) {
        return ByteBuffer.allocate(frame.length + 4)
                .put(frame, 0, 12)
                .putShort((short) 0x8100)
                .putShort((short) tag)
                .put(frame, 12, frame.length - 12)
                .array();
    }

    /** Whether the IP checksum and the TCP or UDP checksum of an untagged frame are both valid. */
    public static boolean hasValidChecksums(byte[] frame) {
        int packetEndOffset =
                IP_OFFSET + Short.toUnsignedInt(ByteBuffer.wrap(frame).getShort(IP_OFFSET + 2));
        int pseudoHeaderSum = frame[IP_OFFSET + 9] + packetEndOffset - TRANSPORT_OFFSET;
        // The source and destination addresses immediately precede the transport header.
        return computeChecksum(frame, IP_OFFSET, TRANSPORT_OFFSET, 0) == 0xFFFF
                && computeChecksum(frame, IP_OFFSET + 12, packetEndOffset, pseudoHeaderSum) == 0xFFFF;
    }

    private static int computeChecksum(byte[] frame, int startOffset, int endOffset, int initialSum) {
        ByteBuffer words = ByteBuffer.wrap(
                Arrays.copyOf(Arrays.copyOfRange(frame, startOffset, endOffset), (endOffset - startOffset + 1) & ~1));
        int sum = initialSum;
        while (words.hasRemaining()) {
            sum += Short.toUnsignedInt(words.getShort());
            sum = (sum & 0xFFFF) + (sum >>> 16);
        }
        return sum;
    }

    /** Copies {@code frame} to the fixture's region at {@code offset}, and returns a request that sends it. */
    public static SendRequest prepareSend(QueuePairFixture fixture, long offset, byte[] frame) {
        MemorySegment.copy(frame, 0, fixture.memory.segment(), JAVA_BYTE, offset, frame.length);
        return new SendRequest().from(fixture.memory, offset, frame.length);
    }

    public static byte[] readFrame(QueuePairFixture fixture, long offset, long length) {
        return fixture.memory.segment().asSlice(offset, length).toArray(JAVA_BYTE);
    }
}
