package io.github.verbs4j.socket;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.PendingConnection;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.nio.ByteBuffer;

/** One end of an rsockets connection on plain verbs, which says whatever a test tells it to. */
final class ScriptedPeer {
    static final int CREDITS = 16;
    static final int CREDIT = 4 << 29;
    static final int SHUTDOWN = (7 << 29) | 2;

    private static final int QUEUE = 64;
    private static final int TABLE = 4096;
    private static final int INBOX = TABLE + 32;
    private static final int OUTBOX = 8192;

    final MemoryRegion memory;
    final QueuePair qp;

    Connection connection;

    /** The socket's table of grants, and its first grant. */
    RemoteRegion table;

    RemoteRegion ring;

    private final boolean iwarp = Capability.IWARP.isPresent();
    private int nextWord = OUTBOX + 16;

    ScriptedPeer(PendingConnection pending) {
        ProtectionDomain pd = pending.context().allocatePd();
        CompletionQueue cq = pending.context().createCq(2 * QUEUE);
        memory = pd.allocate(16384, Access.REMOTE_WRITE);
        qp = pending.createQueuePair(
                pd, QueuePairSpec.reliable().completionQueue(cq).build());
        for (int i = 0; i < QUEUE; i++) {
            qp.post(new ReceiveRequest().into(memory, INBOX, 4));
        }
    }

    /** An honest handshake, which grants the first 2,048 bytes of the memory. */
    ByteBuffer hello() {
        RemoteRegion own = memory.remote();
        return ByteBuffer.allocate(40)
                .putShort((short) 0x0100)
                .putShort((short) CREDITS)
                .putInt(0)
                .putLong(own.address() + TABLE)
                .putInt(own.key())
                .putInt(2)
                .putLong(own.address())
                .putInt(own.key())
                .putInt(2048);
    }

    ScriptedPeer connect(Connector connector, ByteBuffer hello) throws InterruptedException {
        connection = connector.connect(
                ConnParam.builder().privateData(bytesOf(hello)).build(), FabricTest.TEST_TIMEOUT);
        ByteBuffer theirs = ByteBuffer.wrap(connection.peerPrivateData());
        table = new RemoteRegion(theirs.getLong(8), 32, theirs.getInt(16));
        ring = new RemoteRegion(theirs.getLong(24), theirs.getInt(36), theirs.getInt(32));
        return this;
    }

    /** On iWARP a server waits for this. */
    ScriptedPeer speakFirst() {
        message(CREDIT | CREDITS);
        return this;
    }

    static byte[] bytesOf(ByteBuffer hello) {
        byte[] bytes = new byte[hello.capacity()];
        hello.get(0, bytes);
        return bytes;
    }

    void message(int message) {
        write(ring, 0, 0, message);
    }

    void data(int written, int announced) {
        write(ring, 0, written, announced);
    }

    /** For one grant at a time. */
    void grant(int slot, long address, int length) {
        memory.segment().set(JAVA_LONG, OUTBOX, address);
        memory.segment().set(JAVA_INT, OUTBOX + 8, memory.remote().key());
        memory.segment().set(JAVA_INT, OUTBOX + 12, length);
        write(table, 16L * slot, 16, CREDIT | CREDITS);
    }

    void send(int bytes) {
        qp.post(new SendRequest().from(memory, OUTBOX, bytes));
    }

    void write(RemoteRegion target, long offset, int length, int message) {
        SendRequest write = new SendRequest().from(memory, OUTBOX, length);
        if (iwarp) {
            nextWord += 4;
            memory.segment().set(JAVA_INT, nextWord, message);
            qp.post(write.write(target, offset), new SendRequest().from(memory, nextWord, 4));
        } else {
            qp.post(write.writeWithImmediate(target, offset, message));
        }
    }

    /** The grant that the socket has written into slot 1, as it lies in memory. */
    ByteBuffer secondGrant() {
        return memory.segment().asSlice(TABLE + 16, 16).asByteBuffer();
    }
}
