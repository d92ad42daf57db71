package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.Deadline;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Tries the direct path on a device before its first use. A queue pair that is connected to itself sends, writes and
 * reads checked bytes until each of its rings has wrapped, and arms its completion queue each time.
 */
final class DirectTrial {
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final long PAUSE_NANOS = 20_000;
    private static final int DEPTH = 4;
    private static final int ROUNDS = 16;
    private static final int BYTES = 64;

    // The parts of the region.
    private static final int SOURCE = 0;
    private static final int WRITTEN = BYTES;
    private static final int READ = 2 * BYTES;
    private static final int RECEIVED = 3 * BYTES;

    private final CompletionChannel channel;
    private final CompletionQueue queue;
    private final QueuePair queuePair;
    private final MemoryRegion region;

    /** Creating a queue cannot throw InterruptedException, so an interrupt is kept for afterwards. */
    private boolean interrupted;

    private DirectTrial(CompletionChannel channel, ProtectionDomain domain) {
        this.channel = channel;
        CompletionQueueSpec spec = CompletionQueueSpec.builder(2 * DEPTH)
                .channel(channel)
                .direct(true)
                .build();
        queue = channel.node
                .use()
                .call(() -> new CompletionQueue(
                        domain.context(), spec, CompletionQueueNode.createDirect(channel.node, spec)));
        region = domain.allocate(4 * BYTES, Access.LOCAL_WRITE, Access.REMOTE_WRITE, Access.REMOTE_READ);
        queuePair = domain.createQueuePair(QueuePairSpec.reliable()
                .completionQueue(queue)
                .sendDepth(DEPTH)
                .receiveDepth(DEPTH)
                .inlineBytes(BYTES)
                .build());
        queuePair.connect(queuePair.endpoint());
    }

    /** Returns what went wrong. A {@code VerbsException} means that it could not begin. */
    static Optional<String> run(Context context) {
        try (CompletionChannel channel = context.createCompletionChannel();
                ProtectionDomain domain = context.allocatePd()) {
            return new DirectTrial(channel, domain).runRounds();
        }
    }

    private Optional<String> runRounds() {
        try {
            Optional<String> fault = Optional.empty();
            for (int round = 1; round <= ROUNDS && fault.isEmpty(); round++) {
                fault = exchange(round);
            }
            return fault;
        } catch (VerbsException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Optional<String> exchange(int round) {
        MemorySegment bytes = region.segment();
        MemorySegment source = bytes.asSlice(SOURCE, BYTES).fill((byte) round);
        queuePair.post(new ReceiveRequest().into(region, RECEIVED, BYTES).id(round));
        queue.arm();
        queuePair.post(
                new SendRequest()
                        .write(region.remote(), WRITTEN)
                        .from(region, SOURCE, BYTES)
                        .signaled(false),
                new SendRequest()
                        .read(region.remote(), SOURCE)
                        .into(region, READ, BYTES)
                        .signaled(false),
                new SendRequest().send().inline(source).id(round));
        for (int i = 0; i < 2; i++) {
            Optional<Completion> completion = await(queue::poll);
            if (completion.isEmpty()) {
                return Optional.of("no completion came within " + PATIENCE.toSeconds() + " s");
            }
            if (!completion.get().isSuccess() || completion.get().id() != round) {
                return Optional.of("request " + round + " ended in " + completion.get());
            }
        }
        if (await(channel::poll).isEmpty()) {
            return Optional.of("an armed queue did not notify within " + PATIENCE.toSeconds() + " s");
        }
        for (int part : new int[] {WRITTEN, READ, RECEIVED}) {
            if (bytes.asSlice(part, BYTES).mismatch(source) >= 0) {
                return Optional.of("the wrong bytes arrived");
            }
        }
        return Optional.empty();
    }

    private <T> Optional<T> await(Supplier<Optional<T>> poll) {
        Deadline deadline = Deadline.after(PATIENCE);
        while (true) {
            // Read first, so that a pause of this thread is not taken for the device's.
            boolean late = deadline.hasExpired();
            Optional<T> found = poll.get();
            if (found.isPresent() || late) {
                return found;
            }
            interrupted |= Thread.interrupted();
            LockSupport.parkNanos(PAUSE_NANOS);
        }
    }
}
