package io.github.verbs4j.internal.software.wire;

/**
 * Tells when a link's peer has taken too long. It counts the event loop's ticks and not the time, so that a pause of
 * this process is not held against the peer.
 */
final class Watchdog {
    static final int TICK_MILLIS = 250;
    private static final int TICKS_PER_SECOND = 1000 / TICK_MILLIS;

    private static final int DEFAULT_STALL_SECONDS = 30;

    private final long stallTicks = (long) TICKS_PER_SECOND
            * Math.max(1, Integer.getInteger("verbs4j.software.stallSeconds", DEFAULT_STALL_SECONDS));
    private boolean inUse;
    private long age;
    private long unheard;
    private long unwritten;

    void markInUse() {
        inUse = true;
    }

    boolean isInUse() {
        return inUse;
    }

    /** Only a whole frame counts, so that a trickle of bytes keeps nothing alive. */
    void heard() {
        unheard = 0;
    }

    void wrote() {
        unwritten = 0;
    }

    /** Returns whether the link must go. */
    boolean tick(boolean awaitsFrame, boolean awaitsRoom) {
        age++;
        unheard = awaitsFrame ? unheard + 1 : 0;
        unwritten = awaitsRoom ? unwritten + 1 : 0;
        return Math.max(unheard, unwritten) > stallTicks || (!inUse && age > stallTicks);
    }
}
