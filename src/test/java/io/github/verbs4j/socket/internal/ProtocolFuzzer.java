package io.github.verbs4j.socket.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.socket.TestBytes;
import io.github.verbs4j.verbs.RemoteRegion;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;

/**
 * The Jazzer target of {@code bin/fuzz streams}. An input is a peer's handshake, and then steps of that peer, of the device
 * and of the program. Whatever the peer says, the protocol may throw only {@link ProtocolException}, must give the program
 * only bytes that the peer wrote into a grant, and must send the program's bytes in order, within its grants and credits.
 */
public final class ProtocolFuzzer implements Wire {
    private static final int RING = 256;

    /** Each step is one byte, followed by an int. */
    private enum Step {
        RAW_MESSAGE,
        DATA,
        CREDIT,
        /** The int is a length, and a slot, an address and a key follow. */
        FILL_SLOT,
        CREDIT_WITH_GRANT,
        COMPLETE,
        READ,
        WRITE,
        SHUT_DOWN,
        CLOSE,
        PROBE
    }

    private final MemorySegment receiveRing = MemorySegment.ofArray(new byte[RING]);
    private final MemorySegment sendRing = MemorySegment.ofArray(new byte[RING]);
    private final MemorySegment table = MemorySegment.ofArray(new long[Grant.SLOTS * Grant.BYTES / Long.BYTES]);
    private final Deque<Long> inFlight = new ArrayDeque<>();
    private final Hello hello;
    private final Protocol protocol;
    private final boolean iwarp;

    private long grantedToPeer = RING / 2;
    private long peerWrote;
    private long read;
    private long written;
    private long sent;
    private int messagesSent;
    private int credits;
    private boolean endSent;
    private boolean shutDown;

    private ProtocolFuzzer(Hello hello, boolean iwarp) {
        this.hello = hello;
        this.iwarp = iwarp;
        credits = hello.credits();
        protocol = new Protocol(this, new Ring(receiveRing), new Ring(sendRing), table, hello);
    }

    /** Writes the seeds into a folder. */
    public static void main(String[] arguments) throws IOException {
        List<byte[]> seeds = seeds();
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(Path.of(arguments[0], "seed-" + i), seeds.get(i));
        }
    }

    public static void fuzzerTestOneInput(byte[] input) {
        try {
            play(input);
        } catch (ProtocolException e) {
            check(e.getMessage().startsWith("it"), "the error says what the peer did");
        }
    }

    /** Returns how many bytes were read and sent. */
    static long play(byte[] input) throws ProtocolException {
        Hello hello = Hello.parse(Arrays.copyOf(input, Math.min(input.length, Hello.BYTES)));
        ByteBuffer steps = ByteBuffer.wrap(input).position(Hello.BYTES);
        ProtocolFuzzer fuzzer = new ProtocolFuzzer(hello, steps.hasRemaining() && steps.get() != 0);
        try {
            while (true) {
                fuzzer.step(Step.values()[Byte.toUnsignedInt(steps.get()) % Step.values().length], steps);
                fuzzer.protocol.flush();
            }
        } catch (BufferUnderflowException end) {
            return fuzzer.read + fuzzer.sent;
        }
    }

    private void step(Step step, ByteBuffer steps) throws ProtocolException {
        int value = steps.getInt();
        switch (step) {
            case RAW_MESSAGE -> receive(value, steps.getShort() & 0xFFFF);
            case DATA -> receive(Message.value(value), Message.value(value));
            case CREDIT -> receive(Message.of(Message.CREDIT, Message.value(value)), 0);
            case CREDIT_WITH_GRANT -> receive(Message.of(Message.CREDIT, Message.value(value)), Grant.BYTES);
            case FILL_SLOT -> {
                long slot = (steps.get() & 1) * (long) Grant.BYTES;
                table.set(JAVA_LONG, slot + Grant.ADDRESS, steps.getLong());
                table.set(JAVA_INT, slot + Grant.KEY, steps.getInt());
                table.set(JAVA_INT, slot + Grant.LENGTH, value);
            }
            case COMPLETE -> complete();
            case READ -> {
                byte[] bytes = new byte[value & 0x1FF];
                int count = protocol.in.read(bytes, 0, bytes.length);
                TestBytes.check(1, read, bytes, count);
                read += count;
            }
            case WRITE -> {
                byte[] bytes = TestBytes.bytes(2, written, value & 0x1FF);
                written += shutDown ? 0 : protocol.out.write(bytes, 0, bytes.length);
            }
            case SHUT_DOWN -> {
                shutDown = true;
                protocol.shutDown();
            }
            case CLOSE -> {
                shutDown = true;
                protocol.close();
            }
            case PROBE -> protocol.probe();
        }
    }

    private void receive(int message, long bytes) throws ProtocolException {
        protocol.onMessage(message, iwarp ? Protocol.UNKNOWN_LENGTH : bytes);
        int value = Message.value(message);
        if (Message.kind(message) == Message.DATA) {
            check(peerWrote + value <= grantedToPeer, "data was taken only within the grants");
            for (int i = 0; i < value; i++, peerWrote++) {
                receiveRing.set(JAVA_BYTE, peerWrote % RING, TestBytes.at(1, peerWrote));
            }
        } else if (Message.kind(message) == Message.CREDIT) {
            credits = (value - messagesSent) & Message.SEQUENCE_MASK;
            check(credits <= hello.credits(), "credit was taken only within the handshake's window");
        }
    }

    private void complete() {
        if (inFlight.stream().anyMatch(id -> id != UNSIGNALED)) {
            long id;
            do {
                id = inFlight.remove();
            } while (id == UNSIGNALED);
            protocol.onCompleted(id);
        }
    }

    private void post(long id) {
        inFlight.add(id);
        check(inFlight.size() <= DEPTH, "the send queue has room");
    }

    @Override
    public void sendData(long id, int ringOffset, int length, RemoteRegion grant, long grantOffset) {
        post(id);
        check(--credits >= 0, "data has a credit");
        check(!endSent, "no data follows the end");
        check(length > 0 && grantOffset >= 0 && grantOffset + length <= grant.length(), "data lies in its grant");
        TestBytes.check(2, sent, sendRing.asSlice(ringOffset, length).toArray(JAVA_BYTE), length);
        sent += length;
        messagesSent++;
    }

    @Override
    public void sendGrant(long id, int message, long slot, int ringOffset, int length) {
        post(id);
        check((slot + 1) * Grant.BYTES <= hello.table().length(), "a grant lies in the peer's table");
        check(ringOffset == grantedToPeer % RING, "grants are in order");
        grantedToPeer += length;
        check(grantedToPeer - read <= RING, "no unread byte is granted");
    }

    @Override
    public void sendMessage(long id, int message) {
        post(id);
        if (Message.kind(message) == Message.CONTROL) {
            check(sent == written, "the end follows all data");
            endSent = true;
        }
    }

    @Override
    public void sendProbe(long id) {
        post(id);
    }

    private static void check(boolean holds, String rule) {
        if (!holds) {
            throw new AssertionError("broken: " + rule);
        }
    }

    /** An honest conversation in which both rings wrap, with and without immediate data. */
    static List<byte[]> seeds() {
        return List.of(seed(false), seed(true));
    }

    private static byte[] seed(boolean iwarp) {
        int window = 16;
        Hello hello = new Hello(
                ByteOrder.LITTLE_ENDIAN, window, new RemoteRegion(0x1000, 32, 1), new RemoteRegion(0x2000, 100, 2));
        ByteBuffer input = ByteBuffer.allocate(1024).put(hello.toBytes()).put((byte) (iwarp ? 1 : 0));
        for (int round = 1; round <= 4; round++) {
            put(input, Step.DATA, 100);
            put(input, Step.DATA, 28);
            put(input, Step.READ, 200);
            put(input, Step.WRITE, 100);
            put(input, Step.WRITE, round == 3 ? 44 : 0);
            put(input, Step.PROBE, 0);
            put(input, Step.COMPLETE, 0);
            put(input, Step.COMPLETE, 0);
            put(input, Step.FILL_SLOT, 100).put((byte) round).putLong(0x3000).putInt(2);
            put(input, Step.CREDIT_WITH_GRANT, window + round);
            put(input, Step.CREDIT, window + round);
        }
        put(input, Step.SHUT_DOWN, 0);
        put(input, Step.RAW_MESSAGE, Message.SHUTDOWN).putShort((short) 0);
        put(input, Step.CLOSE, 0);
        put(input, Step.RAW_MESSAGE, Message.DISCONNECT).putShort((short) 0);
        return Arrays.copyOf(input.array(), input.position());
    }

    private static ByteBuffer put(ByteBuffer input, Step step, int value) {
        return input.put((byte) List.of(Step.values()).indexOf(step)).putInt(value);
    }
}
