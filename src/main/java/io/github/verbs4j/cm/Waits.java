package io.github.verbs4j.cm;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.verbs.ClosedResourceException;
import io.github.verbs4j.verbs.internal.DescriptorShortage;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Waits for an id's state to change. The blocking style is the event style with these waits. */
final class Waits {
    static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);

    private Waits() {}

    /** Returns null at the deadline. */
    static <T> @Nullable T until(CmId id, Deadline deadline, Supplier<@Nullable T> outcome)
            throws InterruptedException {
        return id.node.pump().await(id.node.signal, deadline, () -> {
            id.node.requireOpen();
            try {
                id.node.pump().check();
            } catch (ClosedResourceException channelIsClosing) {
                // The id is about to go with it, and the user may never have seen that channel.
                throw id.node.closedError();
            }
            return outcome.get();
        });
    }

    /** Waits for the outcome of a call, and throws its failure. */
    static <T> T await(CmId id, Call call, String peer, Deadline deadline, Supplier<@Nullable T> outcome)
            throws InterruptedException {
        T value = until(id, deadline, () -> {
            throwIfFailed(id, call, peer);
            return outcome.get();
        });
        if (value == null) {
            throw ConnectionException.timedOut(call, peer, deadline);
        }
        return value;
    }

    static void throwIfFailed(CmId id, Call call, String peer) {
        RawEvent failure = id.node.failure();
        if (failure != null) {
            if (failure.type() == RawEvent.Type.ADDR_ERROR && failure.status() == -1) {
                // The kernel found the device, and librdmacm could not open it.
                DescriptorShortage.checkAfter(call);
            }
            throw ConnectionException.of(call, peer, id, failure);
        }
    }
}
