package io.github.verbs4j.mlx5;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.WorkCompletion;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Posts the same random requests through libmlx5 and through the direct path, each to a queue pair that is its own peer,
 * and compares all that the card sees before it lets the model's card take a step. Only the queues' numbers may differ.
 */
final class Differential {
    private static final ValueLayout.OfInt CARD_INT = JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN);
    private static final int BLOCK = 64;
    private static final int DEPTH = 15;
    private static final int SGES = 5;
    private static final int INLINE = 200;
    private static final int LONGEST_PART = 100;
    private static final int REGION = 1 << 14;
    private static final int PAST_16_BITS = 70_000;
    private static final MethodHandle STEP = findStep();

    private final SplittableRandom random;
    private final QueuePairType type;
    private final MemoryRegion memory;
    private final Side classic;
    private final Side direct;
    private final Set<String> seen;
    private long receivesPosted;
    private int receivesLeft;
    private int sinceSignal;

    private final class Side {
        final CompletionChannel channel;
        final CompletionQueue cq;
        final QueuePair qp;
        final CardMemory card;

        Side(ProtectionDomain pd, QueuePairSpec.Builder kind, boolean shared, boolean isDirect) {
            channel = pd.context().createCompletionChannel();
            CompletionQueueSpec spec = CompletionQueueSpec.builder(127)
                    .channel(channel)
                    .direct(isDirect)
                    .build();
            CompletableFuture<CompletionQueue> made =
                    CompletableFuture.supplyAsync(() -> pd.context().createCq(spec));
            // The trial of the direct path needs the card.
            Await.waitUntil("createCq returns", () -> {
                step();
                return made.isDone();
            });
            cq = made.join();
            same("the path", isDirect, cq.isDirect());
            if (shared) {
                kind.sharedReceiveQueue(pd.createSrq(2 * DEPTH, 3));
            }
            qp = pd.createQueuePair(kind.completionQueue(cq)
                    .threadDomain(true)
                    .sendDepth(DEPTH)
                    .receiveDepth(2 * DEPTH)
                    .sendSges(SGES)
                    .receiveSges(3)
                    .inlineBytes(INLINE)
                    .build());
            card = new CardMemory(qp, cq);
            start();
        }

        void start() {
            if (type == QueuePairType.UD) {
                qp.activate();
            } else {
                qp.connect(qp.endpoint());
            }
        }

        /** Returns what the card would see of a post, with the queue pair's number taken out. */
        byte[] post(SendRequest[] list, @Nullable AddressHandle self) {
            // So that a byte which one side writes and the other leaves is seen.
            card.sendRing.fill((byte) 0x5a);
            int from = card.sendRecord.get(CARD_INT, 0);
            for (int i = 0; self != null && i < list.length; i++) {
                list[i].to(self, qp.number(), Endpoint.DEFAULT_QKEY);
            }
            int accepted = list.length == 1 ? (qp.tryPost(list[0]) ? 1 : 0) : qp.tryPost(list, 0, list.length);
            int ringBytes = (int) card.sendRing.byteSize();
            MemorySegment all = Memory.onHeap(ringBytes + 24L).copyFrom(card.sendRing);
            for (int i = 0, block = from; i < accepted; i++) {
                int start = block * BLOCK % ringBytes;
                block += Math.ceilDiv(all.get(JAVA_BYTE, start + 7), 4);
                flip(all, start + 4, qp.number() << 8);
                if (self != null) {
                    flip(all, start + 24, qp.number());
                }
            }
            long at = ringBytes;
            for (MemorySegment half : List.of(card.firstHalf, card.secondHalf)) {
                all.set(JAVA_LONG, at, half.get(JAVA_LONG, 0));
                flip(all, at + 4, half.get(JAVA_LONG, 0) == 0 ? 0 : qp.number() << 8);
                at += Long.BYTES;
            }
            all.set(JAVA_INT, at, card.sendRecord.get(JAVA_INT, 0));
            all.set(JAVA_INT, at + Integer.BYTES, accepted);
            return all.toArray(JAVA_BYTE);
        }

        int post(ReceiveRequest[] list) {
            return qp.spec()
                    .sharedReceiveQueue()
                    .map(srq -> srq.tryPost(list, 0, list.length))
                    .orElseGet(() -> qp.tryPost(list, 0, list.length));
        }

        /** Versions of libmlx5 link a shared queue's free entries at different times. The order of their use shows. */
        byte[] receives() {
            byte[] ring = card.receiveRing.toArray(JAVA_BYTE);
            for (int i = 0; qp.spec().sharedReceiveQueue().isPresent() && i < ring.length; i += card.receiveStride) {
                Arrays.fill(ring, i + 2, i + 4, (byte) 0);
            }
            return ring;
        }

        List<Integer> arm(boolean solicited) {
            if (solicited) {
                cq.armSolicited();
            } else {
                cq.arm();
            }
            return List.of(
                    card.completionRecords.get(CARD_INT, 4),
                    card.armingRegister.get(CARD_INT, 0),
                    card.armingRegister.get(CARD_INT, 4) - card.completionQueueNumber);
        }

        List<List<Object>> poll(int limit) {
            List<List<Object>> found = new ArrayList<>();
            while (cq.poll(view -> found.add(fieldsOf(view)), limit) > 0) {
                found.add(List.of("record", card.completionRecords.get(CARD_INT, 0)));
            }
            return found;
        }

        private List<Object> fieldsOf(WorkCompletion c) {
            same("the completion's queue pair", qp.number(), c.queuePairNumber());
            seen.add(c.isSuccess() ? c.operation().name() : c.status().name());
            if (!c.isSuccess()) {
                return List.of(c.status(), c.id(), c.vendorError());
            }
            return List.of(
                    c.operation(),
                    c.id(),
                    c.length(),
                    c.hasImmediate() ? c.immediate() : "none",
                    c.hasInvalidatedKey() ? c.invalidatedKey() : "none",
                    c.hasRouteHeader(),
                    c.sourceQueuePairNumber() == qp.number() ? "itself" : c.sourceQueuePairNumber(),
                    c.sourceLid(),
                    c.serviceLevel(),
                    c.destinationPathBits());
        }
    }

    private Differential(
            Context context, Supplier<QueuePairSpec.Builder> kind, boolean shared, long seed, Set<String> seen) {
        this.seen = seen;
        random = new SplittableRandom(seed);
        ProtectionDomain pd = context.allocatePd();
        memory = pd.allocate(REGION, Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC);
        type = kind.get().completionQueue(context.createCq(1)).build().type();
        classic = new Side(pd, kind.get(), shared, false);
        direct = new Side(pd, kind.get(), shared, true);
    }

    /** Takes a seed, and prints the kinds of completion that it saw. */
    public static void main(String[] arguments) {
        long seed = Long.parseLong(arguments[0]);
        // Any command steps the card, so the Cleaner must not issue one between a post and its comparison.
        GarbageCollection.pauseCleaner();
        Set<String> seen = new TreeSet<>();
        try (Fabric fabric = TestFabric.open()) {
            Context context = fabric.open();
            new Differential(context, QueuePairSpec::reliable, false, seed, seen)
                    .run()
                    .wrapCompletionCounter();
            new Differential(context, () -> QueuePairSpec.reliable().signalAll(true), true, seed + 1, seen).run();
            new Differential(context, QueuePairSpec::unreliable, false, seed + 2, seen).run();
            new Differential(context, QueuePairSpec::datagram, false, seed + 3, seen).run();
        }
        System.out.println("the same: " + seen);
    }

    private Differential run() {
        QueuePair qp = classic.qp;
        AddressHandle self =
                type == QueuePairType.UD ? memory.protectionDomain().createAh(qp.addressOf(qp.endpoint())) : null;
        while (receivesPosted < PAST_16_BITS) {
            round(self, false);
        }
        // A reset starts the counters again, so failures come last.
        for (int i = 0; i < 20; i++) {
            round(self, true);
            for (Side side : List.of(classic, direct)) {
                side.qp.modify(QueuePairAttributes.builder()
                        .state(QueuePairState.ERROR)
                        .build());
            }
            complete();
            for (Side side : List.of(classic, direct)) {
                side.qp.reset();
                side.start();
            }
            sinceSignal = 0;
            round(self, false);
        }
        return this;
    }

    private void round(@Nullable AddressHandle self, boolean failing) {
        do {
            postReceives();
        } while (receivesLeft < 8);
        for (int posts = random.nextInt(1, 3); posts > 0; posts--) {
            SendRequest[] list = new SendRequest[random.nextInt(1, 5)];
            Arrays.setAll(list, _ -> anySend(failing && random.nextBoolean()));
            same("a post", classic.post(list, self), direct.post(list, self));
            step();
        }
        complete();
    }

    private void postReceives() {
        ReceiveRequest[] list = new ReceiveRequest[random.nextInt(1, 12)];
        Arrays.setAll(list, _ -> {
            ReceiveRequest request =
                    new ReceiveRequest().id(random.nextLong()).into(memory, offset(), SGES * LONGEST_PART + 40);
            for (int more = random.nextInt(3); more > 0; more--) {
                request.and(memory, offset(), part());
            }
            return request;
        });
        int accepted = classic.post(list);
        same("receives taken", accepted, direct.post(list));
        same("the receive ring", classic.receives(), direct.receives());
        same(
                "the receive record",
                classic.card.receiveRecord.get(CARD_INT, 0),
                direct.card.receiveRecord.get(CARD_INT, 0));
        seen.add(accepted < list.length ? "a full receive queue" : "receives");
        receivesPosted += accepted;
        receivesLeft = accepted < list.length ? Integer.MAX_VALUE : receivesLeft + accepted;
    }

    private void complete() {
        if (random.nextInt(16) == 0) {
            boolean solicited = random.nextBoolean();
            List<Integer> expected = classic.arm(solicited);
            // The two share one arming register.
            step();
            same("an arming", expected, direct.arm(solicited));
        }
        step();
        boolean notified = classic.channel.poll().isPresent();
        same("a notification", notified, direct.channel.poll().isPresent());
        seen.add(notified ? "notifications" : "receives");
        int limit = random.nextInt(1, 9);
        same("completions", classic.poll(limit), direct.poll(limit));
        receivesLeft = 0;
    }

    private int offset() {
        return random.nextInt(REGION / 2);
    }

    private int part() {
        return random.nextInt(LONGEST_PART + 1);
    }

    private SendRequest anySend(boolean failing) {
        RemoteRegion remote = memory.remote();
        // A queue that holds only unsignalled requests would never have room again.
        boolean signaled = ++sinceSignal >= 4 || random.nextBoolean();
        sinceSignal = signaled ? 0 : sinceSignal;
        SendRequest request = new SendRequest()
                .id(random.nextLong())
                .signaled(signaled)
                .fence(random.nextInt(4) == 0)
                .solicited(random.nextInt(4) == 0);
        if (failing && type != QueuePairType.UD) {
            RemoteRegion forged = new RemoteRegion(remote.address(), remote.length(), remote.key() + 1);
            return random.nextBoolean()
                    ? request.sendWithInvalidate(forged)
                    : request.write(forged, 0).from(memory, 0, 8);
        }
        int kinds = type == QueuePairType.UD ? 2 : type == QueuePairType.UC ? 4 : 7;
        return switch (random.nextInt(kinds)) {
            case 0 -> withBytes(request.send());
            case 1 -> withBytes(request.sendWithImmediate(random.nextInt()));
            case 2 -> withBytes(request.write(remote, offset()));
            case 3 -> withBytes(request.writeWithImmediate(remote, offset(), random.nextInt()));
            case 4 -> withMore(request.read(remote, offset()).into(memory, offset(), part()));
            case 5 ->
                request.fetchAndAdd(remote, offset() & -8, random.nextLong()).into(memory, offset(), 8);
            default ->
                request.compareAndSwap(remote, offset() & -8, random.nextLong(), random.nextLong())
                        .into(memory, offset(), 8);
        };
    }

    private SendRequest withBytes(SendRequest request) {
        if (random.nextInt(3) > 0) {
            return withMore(request.from(memory, offset(), part()));
        }
        byte[] bytes = new byte[random.nextInt(INLINE + 1)];
        random.nextBytes(bytes);
        return request.inline(MemorySegment.ofArray(bytes));
    }

    private SendRequest withMore(SendRequest request) {
        for (int more = random.nextBoolean() ? 0 : random.nextInt(SGES); more > 0; more--) {
            request.and(memory, offset(), part());
        }
        return request;
    }

    /** A completion queue's counter has 24 bits. Plain writes take both queues past that, and random rounds go on from there. */
    private void wrapCompletionCounter() {
        SendRequest[] list = new SendRequest[DEPTH];
        Arrays.setAll(list, i -> new SendRequest().write(memory.remote(), 0).id(i));
        CompletionHandler check = CompletionView::orThrow;
        classic.qp.post(list[0]);
        direct.qp.post(list[0]);
        complete();
        IntSupplier counter = () -> classic.card.completionRecords.get(CARD_INT, 0);
        while (counter.getAsInt() < (1 << 24) - 1000) {
            classic.qp.post(list);
            direct.qp.post(list);
            step();
            same("completions of a list", classic.cq.poll(check, DEPTH), direct.cq.poll(check, DEPTH));
        }
        while (counter.getAsInt() < 1000 || counter.getAsInt() > 1 << 23) {
            round(null, false);
        }
        seen.add("24 bits of completions");
    }

    private static void flip(MemorySegment bytes, long offset, int bits) {
        bytes.set(CARD_INT, offset, bytes.get(CARD_INT, offset) ^ bits);
    }

    private static void same(String what, Object classic, Object direct) {
        if (!Objects.deepEquals(classic, direct)) {
            throw new AssertionError(what + " differs\nlibmlx5: " + show(classic) + "\ndirect:  " + show(direct));
        }
    }

    private static String show(Object value) {
        return value instanceof byte[] bytes
                ? HexFormat.of().formatHex(bytes).replaceAll("(5a){16,}", "..")
                : value.toString();
    }

    /** Runs the card until it has nothing left to do. */
    private static void step() {
        try {
            while ((int) STEP.invokeExact() != 0) {
                Thread.onSpinWait();
            }
        } catch (Throwable t) {
            throw new AssertionError(t);
        }
    }

    private static MethodHandle findStep() {
        String library = System.getenv("LD_PRELOAD").split(":", -1)[0];
        MemorySegment function = SymbolLookup.libraryLookup(library, Arena.global())
                .find("verbs4j_model_step")
                .orElseThrow();
        return Linker.nativeLinker().downcallHandle(function, FunctionDescriptor.of(JAVA_INT));
    }
}
