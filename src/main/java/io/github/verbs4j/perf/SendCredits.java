package io.github.verbs4j.perf;

import io.github.verbs4j.tools.CreditWindow;
import io.github.verbs4j.verbs.Operation;
import java.util.Arrays;

/**
 * Keeps the client of an RC or SRD send bandwidth run from outrunning the server's receives, which on iWARP would end the
 * connection. The client starts with a credit for each receive. Whenever the server has posted a batch of receives
 * again, it sends a grant of one byte, which is worth that batch. All grants are alike, so their order
 * does not matter. There is a count for each queue pair.
 */
final class SendCredits {
    final CreditWindow window;

    private final int batch;
    // On the client, the sends that it may make. On the server, the receives that it has not yet granted.
    private final int[] counts;

    SendCredits(Perf perf, boolean client) {
        window = new CreditWindow(perf.receiveDepth());
        batch = window.batch();
        counts = new int[perf.queuePairs()];
        Arrays.fill(counts, client ? perf.receiveDepth() : 0);
    }

    /** A latency run takes turns, and UC and UD drop a message that finds no receive. perftest relies on RNR retries. */
    static boolean areNeeded(Perf perf) {
        return perf.operation() == Operation.SEND
                && !perf.isLatency()
                && perf.settings.isReliable()
                && !perf.perftest();
    }

    /** How many grants can be on their way on one queue pair. */
    static int maxGrants(Perf perf) {
        return new CreditWindow(perf.receiveDepth()).maxGrants();
    }

    boolean trySpend(int pair, int sends) {
        if (counts[pair] < sends) {
            return false;
        }
        counts[pair] -= sends;
        return true;
    }

    void onGrant(int pair) {
        counts[pair] += batch;
    }

    void onReceivePosted(int pair) {
        counts[pair]++;
    }

    /** Returns whether the server owes a grant, which it must then send. */
    boolean tryGrant(int pair) {
        return trySpend(pair, batch);
    }
}
