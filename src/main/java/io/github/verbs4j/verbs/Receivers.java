package io.github.verbs4j.verbs;

import java.util.Arrays;

/**
 * The types of queue pair whose receives complete on one completion queue. An {@code ibv_wc} does not tell, and the
 * meaning of some of its fields depends on it. A poll never reads this. Thread-safe.
 */
final class Receivers {
    private volatile boolean hadUd;
    private volatile boolean hadRawPackets;
    private volatile boolean hadMessages;

    /** Those of the open SRD queue pairs. Replaced whole, so that a reader takes no lock and allocates nothing. */
    private volatile int[] srdNumbers = {};

    synchronized void add(QueuePairType type, int number) {
        if (type == QueuePairType.RAW_PACKET) {
            hadRawPackets = true;
            return;
        }
        hadMessages = true;
        if (type == QueuePairType.UD) {
            hadUd = true;
        } else if (type == QueuePairType.SRD) {
            int[] longer = Arrays.copyOf(srdNumbers, srdNumbers.length + 1);
            longer[longer.length - 1] = number;
            srdNumbers = longer;
        }
    }

    /** Must precede the destroy, after which a UD queue pair can get the number. */
    synchronized void removeSrd(int number) {
        srdNumbers = Arrays.stream(srdNumbers).filter(each -> each != number).toArray();
    }

    /** False only if a receive with this queue pair number is certainly not a UD datagram. */
    boolean mayBeUd(int number) {
        for (int srd : srdNumbers) {
            if (srd == number) {
                return false;
            }
        }
        return hadUd;
    }

    boolean hadRawPackets() {
        return hadRawPackets;
    }

    /** Whether there has been a queue pair of any other type than raw packets. */
    boolean hadMessages() {
        return hadMessages;
    }
}
