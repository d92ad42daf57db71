package io.github.verbs4j.testing;

import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.verbs.Fabric;
import java.util.Set;

/**
 * A known way in which a driver deviates from the specification. A test allows it on that driver alone, and asserts the
 * specification's outcome on every other test backend. A driver is recognised by its provider library.
 */
public enum Deviation {
    /** A receive that is too short, or whose region is deregistered, fails with another status. */
    RECEIVE_ERROR_STATUS(Provider.RXE, Provider.SIW),
    /** A queue pair that is detached from its shared receive queue raises no LAST_REQUEST_REACHED. */
    NO_LAST_REQUEST_EVENT(Provider.RXE, Provider.SIW),
    /** A responder that rejects a remote access raises no QP_ACCESS_ERROR. */
    NO_ACCESS_ERROR_EVENT(Provider.RXE),
    /** Sends posted in the SEND_QUEUE_DRAINED (SQD) state are not processed until the next post. */
    SQD_RESUMES_AT_NEXT_POST(Provider.RXE),
    /** An access through a window is checked against the bounds of its region only. */
    NO_WINDOW_BOUNDS_CHECK(Provider.RXE),
    /** A queue pair does not store its service level. */
    NO_SERVICE_LEVEL(Provider.RXE),
    /** A solicited message raises no completion event on a queue armed for solicited events. */
    NO_SOLICITED_EVENT(Provider.SIW),
    /** Private data has at most 251 bytes. */
    SHORTER_PRIVATE_DATA(Provider.SIW),

    /** A bind bypasses the kernel, so deregistering a region with a bound memory window succeeds. */
    DEREGISTERS_WITH_BOUND_WINDOW(Provider.MLX5),
    /**
     * The {@code ibv_wr_*} builders corrupt a full queue, so verbs4j uses {@code ibv_post_send}, which can post part of
     * a list.
     */
    PARTIAL_LIST_POST(Provider.MLX5);

    @SuppressWarnings("ImmutableEnumChecker") // The set cannot be modified.
    private final Set<Provider> providers;

    Deviation(Provider... providers) {
        this.providers = Set.of(providers);
    }

    /** Returns whether some version of the driver under test is known to have this deviation. */
    public boolean applies() {
        return TestFabric.isSystem() && providers.contains(ProviderHolder.PROVIDER);
    }

    private static final class ProviderHolder {
        static final Provider PROVIDER = detectProvider();

        private static Provider detectProvider() {
            try (Fabric fabric = TestFabric.open()) {
                return Provider.of(fabric.open().unsafeNativeHandle().address());
            }
        }
    }
}
