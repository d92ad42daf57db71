package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_CVLAN;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_EX_WITH_FLOW_TAG;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_STANDARD_FLAGS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.util.Require;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How to make a {@link CompletionQueue} ({@code struct ibv_cq_init_attr_ex}). Immutable. */
public final class CompletionQueueSpec {
    private final int capacity;
    private final @Nullable CompletionChannel channel;
    private final int vector;
    private final boolean extended;
    private final boolean timestamps;
    private final boolean wallClock;
    private final boolean flowTags;
    private final boolean vlanTags;
    private final boolean direct;
    private final boolean singleThreaded;

    private CompletionQueueSpec(Builder builder) {
        capacity = builder.capacity;
        channel = builder.channel;
        vector = builder.vector;
        timestamps = builder.timestamps;
        wallClock = builder.wallClock;
        extended = builder.extended;
        flowTags = builder.flowTags;
        vlanTags = builder.vlanTags;
        direct = builder.direct;
        singleThreaded = builder.singleThreaded;
    }

    /** Returns a builder for a queue with room for at least this many completions. */
    public static Builder builder(int capacity) {
        return new Builder().capacity(capacity);
    }

    /** Returns a builder that starts from this specification. */
    public Builder toBuilder() {
        Builder builder = builder(capacity)
                .vector(vector)
                .extended(extended)
                .timestamps(timestamps)
                .wallClock(wallClock)
                .flowTags(flowTags)
                .vlanTags(vlanTags)
                .direct(direct)
                .singleThreaded(singleThreaded);
        return channel == null ? builder : builder.channel(channel);
    }

    /** Returns the least number of completions that the queue holds. */
    public int capacity() {
        return capacity;
    }

    /** Returns the channel that the queue notifies, unless that is left to verbs4j. */
    public Optional<CompletionChannel> channel() {
        return Optional.ofNullable(channel);
    }

    /** Returns the interrupt vector. */
    public int vector() {
        return vector;
    }

    /** Returns whether the queue is polled through {@code ibv_start_poll}. */
    public boolean extended() {
        return extended || timestamps || wallClock || flowTags || vlanTags || (singleThreaded && !direct);
    }

    /** Returns whether completions have a {@link Completion#timestamp()}. */
    public boolean timestamps() {
        return timestamps;
    }

    /** Returns whether completions have {@link Completion#wallClockNanos()}. */
    public boolean wallClock() {
        return wallClock;
    }

    /** Returns whether received frames have a {@code flowTag()}. */
    public boolean flowTags() {
        return flowTags;
    }

    /** Returns whether received frames have a {@code vlanTag()}. */
    public boolean vlanTags() {
        return vlanTags;
    }

    /** Returns whether the direct path is preferred. {@link CompletionQueue#isDirect()} says whether a queue got it. */
    public boolean direct() {
        return direct;
    }

    /** Returns whether the provider is asked to poll without a lock of its own. */
    public boolean singleThreaded() {
        return singleThreaded;
    }

    /** The {@code wc_flags} of an extended queue; zero for a classic one. */
    long fields() {
        return !extended()
                ? 0
                : IBV_WC_STANDARD_FLAGS()
                        | (timestamps ? IBV_WC_EX_WITH_COMPLETION_TIMESTAMP() : 0)
                        | (wallClock ? IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK() : 0)
                        | (flowTags ? IBV_WC_EX_WITH_FLOW_TAG() : 0)
                        | (vlanTags ? IBV_WC_EX_WITH_CVLAN() : 0);
    }

    @Override
    public String toString() {
        return "CompletionQueueSpec[capacity " + capacity + ", vector " + vector + (extended() ? ", extended" : "")
                + (timestamps ? ", timestamps" : "") + (wallClock ? ", wallClock" : "")
                + (flowTags ? ", flowTags" : "") + (vlanTags ? ", vlanTags" : "")
                + (direct ? ", direct" : "") + (singleThreaded ? ", singleThreaded" : "")
                + (channel == null ? "" : ", " + channel) + "]";
    }

    /** Builds a {@link CompletionQueueSpec}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private int capacity;
        private @Nullable CompletionChannel channel;
        private int vector;
        private boolean extended;
        private boolean timestamps;
        private boolean wallClock;
        private boolean flowTags;
        private boolean vlanTags;
        private boolean direct;
        private boolean singleThreaded;

        private Builder() {}

        /** Sets the least number of completions that the queue holds. */
        public Builder capacity(int capacity) {
            this.capacity = Require.range("capacity", capacity, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Sends notifications to a channel of yours. Waiting on the queue itself works with or without one. */
        public Builder channel(CompletionChannel channel) {
            this.channel = requireNonNull(channel);
            return this;
        }

        /** Sets the interrupt vector, below {@link Context#completionVectors()}. The default is 0. */
        public Builder vector(int vector) {
            this.vector = Require.range("vector", vector, 0, Integer.MAX_VALUE);
            return this;
        }

        /** Polls through {@code ibv_start_poll} instead of {@code ibv_poll_cq}. The default is false. */
        public Builder extended(boolean extended) {
            this.extended = extended;
            return this;
        }

        /** Stamps completions with the device's clock, which makes the queue extended. The default is false. */
        public Builder timestamps(boolean timestamps) {
            this.timestamps = timestamps;
            return this;
        }

        /** Stamps completions with the time of day, which makes the queue extended. The default is false. */
        public Builder wallClock(boolean wallClock) {
            this.wallClock = wallClock;
            return this;
        }

        /** Reports the tag of the rule that steered each raw frame, which makes the queue extended. The default is false. */
        public Builder flowTags(boolean flowTags) {
            this.flowTags = flowTags;
            return this;
        }

        /** Reports the VLAN tag that was stripped from each raw frame, which makes the queue extended. The default is false. */
        public Builder vlanTags(boolean vlanTags) {
            this.vlanTags = vlanTags;
            return this;
        }

        /**
         * Prefers the direct path, on which Java itself writes and reads the rings of an mlx5 card, for this queue and
         * for the send and receive queues that complete on it. The default is false. Where the path cannot be had, the
         * queue takes the classic one, and {@link CompletionQueue#whyNotDirect()} says why.
         *
         * <p>On either path, and on every device, such a queue refuses these with {@link UnsupportedVerbException}:
         * being extended or resized; queue pairs other than RC, UC and UD; binding and invalidating local windows,
         * atomic writes and flushes; and a shared receive queue that also serves a queue without this option.
         *
         * <p><b>The path has never run on a card.</b> It has run against the real libmlx5 on a model of one, which
         * cannot show a missing memory fence or what a doorbell costs. Check your data when you first use it.
         */
        public Builder direct(boolean direct) {
            this.direct = direct;
            return this;
        }

        /**
         * Has the provider poll without its own lock ({@code IBV_CREATE_CQ_ATTR_SINGLE_THREADED}), which makes the
         * queue extended. The default is false. The queue stays thread-safe, since verbs4j admits one poll at a time.
         * A {@linkplain #direct direct} queue ignores it. The price is that polls wait while one of its queue pairs is closed or reset. Only mlx5 is told; other
         * providers keep their lock.
         */
        public Builder singleThreaded(boolean singleThreaded) {
            this.singleThreaded = singleThreaded;
            return this;
        }

        /** Returns the specification. */
        public CompletionQueueSpec build() {
            return new CompletionQueueSpec(this);
        }

        @Override
        public String toString() {
            return "Builder of " + build();
        }
    }
}
