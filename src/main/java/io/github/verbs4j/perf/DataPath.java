package io.github.verbs4j.perf;

import static io.github.verbs4j.verbs.Operation.FETCH_AND_ADD;
import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The steps that the timed loops are made of. They allocate nothing, except to sleep for an event. Only
 * {@link #stop} and {@link #progress} may be used from another thread.
 */
final class DataPath implements CompletionHandler {
    private static final int POLL_LIMIT = 16;
    private static final Duration EVENT_WAIT = Duration.ofMillis(20);
    /** With one processor, whatever a spinner waits for cannot happen until it yields. */
    private static final int SPINS_BEFORE_YIELD = Runtime.getRuntime().availableProcessors() > 1 ? 4096 : 0;
    // A send's id holds its queue pair's index in these low bits, and above them how many requests it completes.
    private static final int INDEX_BITS = Integer.numberOfTrailingZeros(Perf.MAX_QUEUE_PAIRS);
    private static final VarHandle BYTE = JAVA_BYTE.varHandle();

    /** How many requests the current loop has completed. */
    final AtomicLong progress = new AtomicLong();

    private final Perf perf;
    private final DataQueues queues;
    private final CompletionQueue completions;
    private final QueuePair[] pairs;
    private final MemorySegment source;
    private final MemorySegment destination;
    private final int inlineBytes;
    private final int[] outstanding;
    private final int[] usedReceives = new int[POLL_LIMIT];
    private final @Nullable SendCredits credits;
    // The server's grant of credits, and the queue pairs whose grants the last poll completed.
    private final @Nullable SendRequest grant;
    private final int[] completedGrants = new int[POLL_LIMIT];
    private final int maxGrants;
    private int completedGrantCount;
    private int usedCount;
    private long completed;
    private long arrived;
    private int idleSpins;
    private volatile boolean stopped;

    DataPath(Perf perf, DataQueues queues) {
        this.perf = perf;
        this.queues = queues;
        completions = queues.completions;
        pairs = queues.pairs;
        source = queues.source.segment();
        destination = queues.destination.segment();
        inlineBytes = perf.inlineBytes();
        outstanding = new int[pairs.length];
        credits = SendCredits.areNeeded(perf) ? new SendCredits(perf, queues.client) : null;
        grant = credits == null || queues.client ? null : new SendRequest().from(queues.source, 0, 1);
        maxGrants = SendCredits.maxGrants(perf);
    }

    PerfResult.Origin origin() {
        return new PerfResult.Origin(
                completions.context().device().name(),
                perf.direct() ? completions.whyNotDirect() : Optional.of("the direct path was not asked for"),
                perf.queuePairType() == QueuePairType.SRD ? Optional.empty() : Optional.ofNullable(queues.mtu));
    }

    /** How many requests share a completion at a size. */
    int cqModerationAt(long size) {
        return DeviceLimits.signalsEverySend(perf, completions.context()) ? 1 : perf.settings.cqModerationAt(size);
    }

    SendRequest newRequest(long size) {
        return aim(new SendRequest(), 0, size, 0, 0);
    }

    /** Points a request at the memory that the layout gives to a queue pair's request of this number, if it has one. */
    void place(SendRequest request, int pair, long size, long number) {
        BufferLayout layout = queues.layout;
        if (layout != null) {
            long offset = layout.offset(size, number);
            aim(request, pair, size, layout.start(pair) + offset, offset);
        }
    }

    private SendRequest aim(SendRequest request, int pair, long size, long local, long remote) {
        switch (perf.operation()) {
            case SEND -> request.send();
            case WRITE -> request.write(queues.targets[pair], remote);
            case READ -> request.read(queues.targets[pair], remote);
            case FETCH_AND_ADD -> request.fetchAndAdd(queues.targets[pair], remote, 1);
            default -> request.compareAndSwap(queues.targets[pair], remote, 0, 0);
        }
        if (perf.settings.isReadOrAtomic()) {
            return request.into(queues.destination, local, size);
        }
        return size <= inlineBytes ? request.inline(source, local, size) : request.from(queues.source, local, size);
    }

    /** Readies a request for a queue pair. Its completion counts as {@code completes} requests; 0 means unsignalled. */
    SendRequest prepare(SendRequest request, int pair, int completes) {
        DataQueues.Route route = queues.route;
        if (route != null) {
            Endpoint peer = route.endpoints().get(pair);
            request.to(route.handle(), peer.queuePairNumber(), peer.qkey());
        }
        return request.id(((long) completes << INDEX_BITS) | pair).signaled(completes > 0);
    }

    /** The most requests that one post can have. */
    int longestList() {
        return credits == null ? Integer.MAX_VALUE : credits.window.longestList();
    }

    /** Returns whether the server has room for this many requests, which must then be posted. */
    boolean tryReserve(int pair, int requests) {
        return credits == null || credits.trySpend(pair, requests);
    }

    void post(int pair, SendRequest request) {
        pairs[pair].post(request);
        outstanding[pair]++;
    }

    void post(int pair, SendRequest[] list, int count) {
        if (count == 1) {
            post(pair, list[0]);
            return;
        }
        int taken = pairs[pair].tryPost(list, 0, count);
        if (taken < count) {
            throw new PerfException(
                    "the send queue took " + taken + " of " + count + " requests, although it had room for all");
        }
        outstanding[pair] += count;
    }

    /** Handles completions, and returns whether there were any. If {@code idle}, it may sleep, spin or yield. */
    boolean poll(boolean idle) throws InterruptedException {
        if (stopped) {
            throw new InterruptedException();
        }
        replenish();
        boolean sleeps = idle && perf.events();
        if ((sleeps ? completions.poll(this, POLL_LIMIT, EVENT_WAIT) : completions.poll(this, POLL_LIMIT)) > 0) {
            idleSpins = 0;
            return true;
        }
        if (idle && !sleeps) {
            if (idleSpins < SPINS_BEFORE_YIELD) {
                idleSpins++;
                Thread.onSpinWait();
            } else {
                yieldProcessor();
            }
        }
        return false;
    }

    @SuppressWarnings("ThreadPriorityCheck") // A sleep would add its own length to each latency.
    private static void yieldProcessor() {
        Thread.yield();
    }

    @Override
    public void onCompletion(CompletionView completion) {
        long id = completion.orThrow().id();
        if (id < 0) {
            usedReceives[usedCount++] = (int) ~id;
            arrived++;
        } else {
            int requests = (int) (id >>> INDEX_BITS);
            int pair = (int) id & (Perf.MAX_QUEUE_PAIRS - 1);
            outstanding[pair] -= requests;
            completed += requests;
            if (grant != null) {
                completedGrants[completedGrantCount++] = pair;
            }
        }
    }

    /** Posts again the receives that the last poll used. It is put off so that a latency does not include it. */
    void replenish() {
        while (usedCount > 0) {
            int pair = usedReceives[--usedCount];
            queues.postReceive(pair);
            if (credits == null) {
                continue;
            }
            // A credit counts only now, when the receive that it stands for, or that its grant used, is posted again.
            if (grant == null) {
                credits.onGrant(pair);
            } else {
                credits.onReceivePosted(pair);
                sendGrants(pair);
            }
        }
        // A grant may have been held back by a full send queue.
        while (completedGrantCount > 0) {
            sendGrants(completedGrants[--completedGrantCount]);
        }
    }

    private void sendGrants(int pair) {
        while (grant != null && credits != null && outstanding[pair] < maxGrants && credits.tryGrant(pair)) {
            post(pair, prepare(grant, pair, 1));
        }
    }

    /** A write arrives with no completion, so the sender changes the last byte and the receiver watches it. */
    void mark(long size, byte marker) {
        source.set(JAVA_BYTE, size - 1, marker);
    }

    byte arrivedMarker(long size) {
        return (byte) BYTE.getAcquire(destination, size - 1);
    }

    int outstanding(int pair) {
        return outstanding[pair];
    }

    long completed() {
        return completed;
    }

    long arrived() {
        return arrived;
    }

    /** Ends the loop at its next poll. Unlike an interrupt, it cannot disturb device code on the loop's thread. */
    void stop() {
        stopped = true;
    }
}
