package io.github.verbs4j.internal.mlx5;

import org.jspecify.annotations.Nullable;

/** Those queues of one queue pair that complete on one direct queue. */
public final class QueuePairRings {
    final int number;
    final @Nullable SendRing sends;
    final @Nullable ReceiveRing receives;

    /** The next of its bucket in the completion ring's table. */
    @Nullable
    QueuePairRings next;

    public QueuePairRings(int number, @Nullable SendRing sends, @Nullable ReceiveRing receives) {
        this.number = number;
        this.sends = sends;
        this.receives = receives;
    }

    void reset() {
        if (sends != null) {
            sends.reset();
        }
        if (receives instanceof OwnReceiveRing own) {
            own.reset();
        }
    }
}
