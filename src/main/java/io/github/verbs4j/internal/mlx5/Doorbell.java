package io.github.verbs4j.internal.mlx5;

/** A register on which send queues ring. Its two halves are rung in turn, as libmlx5 rings them. */
public final class Doorbell {
    final long register;
    final int halfBytes;
    final boolean shared;
    private int half;

    Doorbell(long register, int halfBytes, boolean shared) {
        this.register = register;
        this.halfBytes = halfBytes;
        this.shared = shared;
    }

    /** For a shared register. A send ring that has its own rings it itself, which saves a cache line. */
    synchronized void ring(long record, int counter, long control) {
        Barriers.ring(record, counter, register + half, control);
        half ^= halfBytes;
    }
}
