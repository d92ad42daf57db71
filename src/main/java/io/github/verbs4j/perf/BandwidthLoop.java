package io.github.verbs4j.perf;

import io.github.verbs4j.verbs.SendRequest;
import java.util.Arrays;

/** Keeps every send queue full until the limit is reached. */
final class BandwidthLoop implements TimedLoop {

    /** Some devices move the bytes inside the post, and the loop must still poll often enough to report and stop. */
    private static final long BYTES_BETWEEN_POLLS = 1 << 20;

    private final DataPath dataPath;
    private final Limit limit;
    private final long size;
    private final int depth;
    private final int moderation;
    private final long burst;
    private final PeakRate peak;
    private final SendRequest[] list;
    /** A list that was cut to fit the credits need not hold a multiple of the moderation, so it ends signalled. */
    private final boolean listIsCut;

    private final long[] left;
    private final int[] unsignaled;

    BandwidthLoop(Perf perf, DataPath dataPath, long size, Limit limit) {
        this.dataPath = dataPath;
        this.limit = limit;
        this.size = size;
        depth = perf.sendDepth();
        moderation = dataPath.cqModerationAt(size);
        peak = PeakRate.of(perf, limit.iterations());
        burst = Math.max(1, BYTES_BETWEEN_POLLS / size);
        list = new SendRequest[Math.min(perf.postList(), dataPath.longestList())];
        listIsCut = list.length < perf.postList();
        Arrays.setAll(list, _ -> dataPath.newRequest(size));
        left = new long[perf.queuePairs()];
        Arrays.fill(left, limit.iterations());
        unsignaled = new int[left.length];
    }

    @Override
    public Totals call() throws InterruptedException {
        long total = limit.iterations() * left.length;
        long before = dataPath.completed();
        long posted = 0;
        long completed = 0;
        boolean ending = false;
        long start = System.nanoTime();
        long now = start;
        while (completed < total) {
            long added = 0;
            for (int pair = 0; pair < left.length; pair++) {
                added += fill(pair);
            }
            posted += added;
            if (!dataPath.poll(added == 0)) {
                continue;
            }
            now = System.nanoTime();
            // Takes in any credits before the next fill.
            dataPath.replenish();
            completed = dataPath.completed() - before;
            dataPath.progress.setOpaque(completed);
            peak.record(now - start, posted, completed);
            if (!ending && now - start >= limit.nanos()) {
                ending = true;
                total = posted + planFinalRequests();
            }
        }
        return new Totals(completed, now - start, peak.perSecond());
    }

    private long fill(int pair) {
        long added = 0;
        while (added < burst) {
            int count = (int) Math.min(list.length, left[pair]);
            if (count == 0 || count > depth - dataPath.outstanding(pair) || !dataPath.tryReserve(pair, count)) {
                break;
            }
            for (int i = 0; i < count; i++) {
                // In perftest each entry of a list keeps its place, and a lone request moves on.
                dataPath.place(list[i], pair, size, list.length > 1 ? i : limit.iterations() - left[pair]);
                int pending = unsignaled[pair] + 1;
                boolean signaled = --left[pair] == 0 || pending == moderation || (listIsCut && i == count - 1);
                unsignaled[pair] = signaled ? 0 : pending;
                dataPath.prepare(list[i], pair, signaled ? pending : 0);
            }
            dataPath.post(pair, list, count);
            added += count;
        }
        return added;
    }

    /** Only a signalled request reports earlier ones, so each queue pair with some unsignalled needs one more. */
    private long planFinalRequests() {
        long more = 0;
        for (int pair = 0; pair < left.length; pair++) {
            left[pair] = Math.min(1, unsignaled[pair]);
            more += left[pair];
        }
        return more;
    }
}
