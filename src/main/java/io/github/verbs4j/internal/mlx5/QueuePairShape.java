package io.github.verbs4j.internal.mlx5;

/** What the rings must know of a queue pair beyond what libmlx5 tells of them. The depths are those that it granted. */
public record QueuePairShape(int number, boolean datagrams, boolean signalAll, int sendDepth, int receiveDepth) {}
