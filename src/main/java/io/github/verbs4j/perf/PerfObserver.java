package io.github.verbs4j.perf;

import io.github.verbs4j.verbs.Device;
import java.net.InetSocketAddress;

/**
 * Follows a {@link Perf} run. It is called on the thread that started the run, never inside the timed loop. An
 * exception from it ends the run, and so does a call that outlasts the peer's timeout.
 */
@FunctionalInterface
public interface PerfObserver {
    /**
     * The two sides agree and are connected, and traffic is about to start. If they are in one process and were
     * connected by hand, the peer is the wildcard address with port 0.
     */
    default void onStart(Device device, InetSocketAddress peer) {}

    /**
     * A size is under way. Called on a side that times, about ten times a second.
     *
     * @param size the bytes in a message
     * @param iterations how many timed requests have completed; zero during the warm-up
     * @param fraction how much of this size's timed part is over, from 0 to 1
     */
    default void onProgress(long size, long iterations, double fraction) {}

    /** A size is done. */
    void onResult(PerfResult result);
}
