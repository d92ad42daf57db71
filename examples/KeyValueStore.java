import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.io.PrintStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * A hash table that a client searches by RDMA read, with no help from the server's processor.
 *
 * <p>A read is not atomic, so it can see half of an update. Each slot therefore ends in a checksum, and the client
 * reads again when that is wrong. The server keeps rewriting the key {@code ticks} so that this can happen.
 */
@SuppressWarnings("DefaultPackage")
public final class KeyValueStore {
    private static final int SLOTS = 256;

    /** A slot is a length byte, that many bytes of "key=value", padding, and a CRC. An empty one has length 0. */
    private static final int SLOT_BYTES = 128;

    private static final int CRC_OFFSET = SLOT_BYTES - Integer.BYTES;
    private static final int MAX_REREADS = 1000;
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** Fetches the text of a slot, from local memory or by RDMA read. */
    private interface Table {
        String read(int slot) throws InterruptedException;
    }

    private record Found(int slot, String entry) {}

    private KeyValueStore() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Fabric fabric = Boolean.getBoolean("software") ? Fabric.software() : Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws InterruptedException {
        if (arguments.length < 3 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException(
                    "usage: KeyValueStore server ADDRESS PORT KEY=VALUE..., or client ADDRESS PORT KEY...");
        }
        InetSocketAddress address = new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2]));
        List<String> rest = List.of(arguments).subList(3, arguments.length);
        if (arguments[0].equals("server")) {
            serve(fabric, address, rest, out);
        } else {
            ask(fabric, address, rest, out);
        }
    }

    private static void serve(Fabric fabric, InetSocketAddress address, List<String> entries, PrintStream out)
            throws InterruptedException {
        MemorySegment table = Arena.ofAuto().allocate(SLOTS * SLOT_BYTES);
        for (int slot = 0; slot < SLOTS; slot++) {
            store(table, slot, "");
        }
        for (String entry : entries) {
            put(table, entry);
        }
        put(table, "ticks=0");
        try (Listener listener = Listener.bind(fabric, address)) {
            out.println("listening on " + address.getHostString() + " port "
                    + listener.localAddress().getPort());
            try (ConnectRequest request = listener.take();
                    ProtectionDomain pd = request.context().allocatePd();
                    CompletionQueue idle = request.context().createCq(1)) {
                request.createQueuePair(
                        pd, QueuePairSpec.reliable().completionQueue(idle).build());
                byte[] where = pd.register(table, Access.REMOTE_READ).remote().toBytes();
                Connection connection =
                        request.accept(ConnParam.builder().privateData(where).build());
                for (long ticks = 1; !connection.awaitDisconnect(Duration.ofMillis(10)); ticks++) {
                    put(table, "ticks=" + ticks);
                }
            }
        }
    }

    private static void ask(Fabric fabric, InetSocketAddress server, List<String> keys, PrintStream out)
            throws InterruptedException {
        try (Connector connector = Connector.resolve(fabric, server);
                ProtectionDomain pd = connector.context().allocatePd();
                CompletionQueue cq = connector.context().createCq(1)) {
            QueuePair qp = connector.createQueuePair(
                    pd, QueuePairSpec.reliable().completionQueue(cq).build());
            // On iWARP the response to a read arrives as a write. Elsewhere LOCAL_WRITE is enough.
            MemoryRegion copy = pd.allocate(SLOT_BYTES, Access.REMOTE_WRITE);
            RemoteRegion remote = RemoteRegion.fromBytes(connector.connect().peerPrivateData());
            Table table = slot -> {
                for (int attempt = 0; attempt < MAX_REREADS; attempt++) {
                    qp.post(new SendRequest()
                            .read(remote, (long) slot * SLOT_BYTES)
                            .into(copy));
                    cq.poll(TIMEOUT).orElseThrow().orThrow();
                    Optional<String> entry = decode(copy.segment());
                    if (entry.isPresent()) {
                        return entry.get();
                    }
                }
                throw new IllegalStateException("slot " + slot + " stays damaged");
            };
            for (String key : keys) {
                String entry = find(table, key).entry();
                out.println(entry.isEmpty() ? key + " is absent" : entry.replaceAll("\\p{Cc}", "?"));
            }
        }
    }

    /** Probes from the key's hash to the slot that has the key, or else to an empty one. */
    private static Found find(Table table, String key) throws InterruptedException {
        for (int probe = 0; probe < SLOTS; probe++) {
            int slot = Math.floorMod(key.hashCode() + probe, SLOTS);
            String entry = table.read(slot);
            if (entry.isEmpty() || entry.startsWith(key + "=")) {
                return new Found(slot, entry);
            }
        }
        throw new IllegalStateException("all " + SLOTS + " slots are taken");
    }

    private static void put(MemorySegment table, String entry) throws InterruptedException {
        if (!entry.contains("=") || entry.getBytes(UTF_8).length >= CRC_OFFSET) {
            throw new IllegalArgumentException(entry + " is not KEY=VALUE in under " + CRC_OFFSET + " bytes");
        }
        Table local = slot ->
                decode(table.asSlice((long) slot * SLOT_BYTES, SLOT_BYTES)).orElseThrow();
        store(table, find(local, entry.substring(0, entry.indexOf('='))).slot(), entry);
    }

    private static void store(MemorySegment table, int slot, String entry) {
        byte[] text = entry.getBytes(UTF_8);
        ByteBuffer bytes =
                ByteBuffer.allocate(SLOT_BYTES).put((byte) text.length).put(text);
        bytes.putInt(CRC_OFFSET, checksum(bytes.array()));
        table.asSlice((long) slot * SLOT_BYTES).copyFrom(MemorySegment.ofArray(bytes.array()));
    }

    private static Optional<String> decode(MemorySegment slot) {
        byte[] bytes = slot.toArray(ValueLayout.JAVA_BYTE);
        int length = Byte.toUnsignedInt(bytes[0]);
        boolean whole = length < CRC_OFFSET && ByteBuffer.wrap(bytes).getInt(CRC_OFFSET) == checksum(bytes);
        return whole ? Optional.of(new String(bytes, 1, length, UTF_8)) : Optional.empty();
    }

    private static int checksum(byte[] slot) {
        CRC32C crc = new CRC32C();
        crc.update(slot, 0, CRC_OFFSET);
        return (int) crc.getValue();
    }
}
