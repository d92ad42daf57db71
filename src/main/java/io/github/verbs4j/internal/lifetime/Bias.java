package io.github.verbs4j.internal.lifetime;

import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/**
 * One thread's right to enter a {@link QueueGuard} without taking its monitor. Each bias has an {@code inside} flag of
 * its own, so a thread that has just lost its bias cannot disturb the next owner by writing to the flag.
 */
public class Bias {
    /** The owner's thread id, set once. */
    long owner;

    /** Weak, since a Thread keeps its task reachable, and so perhaps the queue's handle. */
    @Nullable
    WeakReference<Thread> ownerThread;

    /** Public, so that a {@code catch} block can clear it with no call, which could overflow the stack again. */
    public volatile boolean inside;

    Bias() {}
}
