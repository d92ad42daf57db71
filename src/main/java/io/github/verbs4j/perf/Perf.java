package io.github.verbs4j.perf;

import static io.github.verbs4j.perf.PerfSettings.require;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * A bandwidth or latency run, between a client and a server that have the same settings.
 *
 * {@snippet :
 * Perf perf = Perf.bandwidth(Operation.WRITE).size(4096).iterations(100_000).build();
 * PerfResult result = perf.run(fabric).getFirst();
 * }
 *
 * <p>Immutable, and good for any number of runs at once. A run posts and polls on a thread of its own, calls its
 * {@link PerfObserver} on the caller's, and releases all that it made before it returns. It returns one result for
 * each size, and throws:
 *
 * <ul>
 *   <li>{@link IllegalArgumentException}, before anything is timed, if a setting passes a limit of the device, or
 *       the chosen device, port or GID does not exist;
 *   <li>{@link PerfException} if the peer has other settings, fails, leaves or falls silent, or if a request fails;
 *   <li>{@link io.github.verbs4j.verbs.VerbsException} if connecting or allocating fails.
 * </ul>
 *
 * <p>Results from {@link Fabric#software()} or Soft-RoCE say nothing about hardware.
 */
public final class Perf {
    static final int MAX_QUEUE_PAIRS = 1 << 14;

    private static final long MAX_SIZE = 1L << 31;

    final PerfSettings settings;

    private Perf(Builder builder) {
        settings = builder.settings.clone();
    }

    /**
     * Returns a builder for a run that keeps the send queue full, as {@code ib_write_bw} and its siblings do.
     *
     * @param operation {@code SEND}, {@code WRITE}, {@code READ}, {@code FETCH_AND_ADD} or {@code COMPARE_AND_SWAP}
     */
    public static Builder bandwidth(Operation operation) {
        return new Builder(new PerfSettings(operation, false));
    }

    /**
     * Returns a builder for a run that times one request at a time, as {@code ib_write_lat} and its siblings do. Its
     * client needs the optional dependency {@code org.hdrhistogram:HdrHistogram}.
     *
     * @param operation {@code SEND}, {@code WRITE}, {@code READ}, {@code FETCH_AND_ADD} or {@code COMPARE_AND_SWAP}
     */
    public static Builder latency(Operation operation) {
        return new Builder(new PerfSettings(operation, true));
    }

    /**
     * Runs both sides in this process, on the first of the machine's addresses that a device has. Where there is no
     * such address or no connection manager, it connects them by hand.
     *
     * @throws IllegalStateException if no port is active, or the device is iWARP and has no such address
     * @throws InterruptedException if the caller is interrupted, which ends the run
     */
    public List<PerfResult> run(Fabric fabric) throws InterruptedException {
        return run(fabric, _ -> {});
    }

    /**
     * As {@link #run(Fabric)}, and tells an observer how it goes.
     *
     * @throws InterruptedException if the caller is interrupted, which ends the run
     */
    public List<PerfResult> run(Fabric fabric, PerfObserver observer) throws InterruptedException {
        requireNonNull(observer);
        return settings.meetsOverTcp()
                ? TcpRun.runInProcess(this, fabric, observer)
                : InProcessRun.run(this, fabric, observer);
    }

    /**
     * Runs the client's side against a server.
     *
     * @throws InterruptedException if the caller is interrupted, which ends the run on both sides
     */
    public List<PerfResult> connect(Fabric fabric, InetSocketAddress server) throws InterruptedException {
        return connect(fabric, server, _ -> {});
    }

    /**
     * As {@link #connect(Fabric, InetSocketAddress)}, and tells an observer how it goes.
     *
     * @throws InterruptedException if the caller is interrupted, which ends the run on both sides
     */
    public List<PerfResult> connect(Fabric fabric, InetSocketAddress server, PerfObserver observer)
            throws InterruptedException {
        requireNonNull(observer);
        return settings.meetsOverTcp()
                ? TcpRun.connect(this, fabric, server, observer)
                : PerfClient.run(this, fabric, server, observer);
    }

    /**
     * Waits without limit for one client, serves it, and returns the results that it reports. What the server
     * allocates follows from its own settings, never from the client's. The listener stays open. It decides the device and
     * port, so any that are chosen here must agree with it.
     *
     * @throws IllegalStateException if this run speaks {@linkplain Builder#perftest perftest}'s protocol or uses SRD
     * @throws InterruptedException if the caller is interrupted, which ends the run on both sides
     */
    public List<PerfResult> serve(Listener listener) throws InterruptedException {
        return serve(listener, _ -> {});
    }

    /**
     * As {@link #serve(Listener)}, and tells an observer of the start and the results.
     *
     * @throws InterruptedException if the caller is interrupted, which ends the run on both sides
     */
    public List<PerfResult> serve(Listener listener, PerfObserver observer) throws InterruptedException {
        requireNonNull(observer);
        settings.requireServerOf(false);
        listener.context().ifPresent(context -> {
            settings.deviceChoice().requireIncludes(context, listener.id().devicePort());
            DeviceLimits.check(this, context, listener.id().devicePort());
        });
        return PerfServer.run(this, listener, observer);
    }

    /**
     * Waits without limit for one {@linkplain Builder#perftest perftest} or SRD client on a blocking TCP listener, and
     * serves it. The listener stays open. In perftest's protocol it returns what a stock server would print: its own
     * figures for sends and write latency, the client's for the last size of other bandwidth runs, and none otherwise.
     *
     * @throws IllegalStateException unless this run speaks perftest's protocol or uses SRD
     * @throws InterruptedException if the caller is interrupted, which also closes the listener if no client has come
     */
    public List<PerfResult> serve(Fabric fabric, ServerSocketChannel listener) throws InterruptedException {
        return serve(fabric, listener, _ -> {});
    }

    /**
     * As {@link #serve(Fabric, ServerSocketChannel)}, and tells an observer of the start and the results.
     *
     * @throws InterruptedException if the caller is interrupted, which also closes the listener if no client has come
     */
    public List<PerfResult> serve(Fabric fabric, ServerSocketChannel listener, PerfObserver observer)
            throws InterruptedException {
        settings.requireServerOf(true);
        return TcpRun.serve(this, fabric, requireNonNull(listener), requireNonNull(observer));
    }

    /** Returns a builder that starts from these settings. A run of one size cannot become a run of all sizes. */
    public Builder toBuilder() {
        return new Builder(settings.clone());
    }

    /** Returns what is measured. */
    public Operation operation() {
        return settings.operation;
    }

    /** Returns whether this measures latency rather than bandwidth. */
    public boolean isLatency() {
        return settings.latency;
    }

    /** Returns the type of the queue pairs. */
    public QueuePairType queuePairType() {
        return settings.queuePairType;
    }

    /** Returns the bytes in a message, unless the default or {@link #allSizes()} decides. */
    public OptionalLong size() {
        return settings.size;
    }

    /** Returns whether each power of two is measured in turn. */
    public boolean allSizes() {
        return settings.allSizes;
    }

    /** Returns how many requests each queue pair times at each size, unless a duration decides. */
    public OptionalLong iterations() {
        return settings.duration.isPresent() ? OptionalLong.empty() : OptionalLong.of(settings.iterations);
    }

    /** Returns how long each size is timed, unless a number of iterations decides. */
    public Optional<Duration> duration() {
        return settings.duration;
    }

    /** Returns how long the first size runs before it is timed. */
    public Duration warmUp() {
        return settings.warmUp;
    }

    /** Returns how many requests can be outstanding on each queue pair. */
    public int sendDepth() {
        return settings.sendDepth;
    }

    /** Returns how many receives each queue pair keeps posted when it takes sends. */
    public int receiveDepth() {
        return settings.receiveDepth;
    }

    /** Returns how many requests go in one post. */
    public int postList() {
        return settings.postList;
    }

    /** Returns how many requests share one completion, unless the default decides. */
    public OptionalInt cqModeration() {
        return settings.cqModeration;
    }

    /** Returns the largest message that is sent inline: the size that was set, or else {@linkplain Builder#inlineBytes the default}. */
    public int inlineBytes() {
        return settings.inlineBytesOrDefault();
    }

    /** Returns how many queue pairs carry the traffic. */
    public int queuePairs() {
        return settings.queuePairs;
    }

    /** Returns whether this side sleeps for completions rather than spins. */
    public boolean events() {
        return settings.events;
    }

    /** Returns how long the peer may be silent, or the run stand still. */
    public Duration timeout() {
        return settings.timeout;
    }

    /** Returns the name of this side's device, unless it is chosen automatically. */
    public Optional<String> device() {
        return settings.device;
    }

    /** Returns the number of this side's port, unless it is chosen automatically. */
    public OptionalInt devicePort() {
        return settings.port;
    }

    /** Returns the index of this side's GID, unless it is chosen automatically. */
    public OptionalInt gidIndex() {
        return settings.gidIndex;
    }

    /** Returns whether this speaks perftest's protocol rather than verbs4j's own. */
    public boolean perftest() {
        return settings.perftest;
    }

    /** Returns whether this side prefers the direct path. */
    public boolean direct() {
        return settings.direct;
    }

    /** Returns the largest MTU that this side offers, unless its port decides. */
    public Optional<Mtu> mtu() {
        return settings.mtu;
    }

    /** Returns the service level of this side's packets. */
    public int serviceLevel() {
        return settings.serviceLevel;
    }

    /** Returns the traffic class of this side's packets. */
    public int trafficClass() {
        return settings.trafficClass;
    }

    @Override
    public String toString() {
        DeviceChoice choice = settings.deviceChoice();
        return "Perf[" + String.join(", ", SharedSettings.describe(this)) + settings.describeUnshared()
                + (choice.isAutomatic() ? "]" : ", on " + choice + "]");
    }

    /** Builds a {@link Perf}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private final PerfSettings settings;

        private Builder(PerfSettings settings) {
            this.settings = settings;
        }

        /**
         * Sets the type of the queue pairs: RC, which is the default, UC for sends and writes, UD for sends, or SRD for
         * all but atomics. On SRD the two sides meet over TCP, and every request is signalled.
         */
        public Builder queuePairType(QueuePairType queuePairType) {
            settings.requireTransport(queuePairType);
            settings.queuePairType = queuePairType;
            return this;
        }

        /** Sets the bytes in a message. The default is 2 for latency and 65,536 for bandwidth, or the largest datagram. An atomic has 8. */
        public Builder size(long bytes) {
            require(
                    !settings.isAtomic() || bytes == Long.BYTES,
                    "the size is " + bytes + ", but an atomic operation has 8 bytes");
            settings.size = OptionalLong.of(Require.range("the size", bytes, 1, MAX_SIZE));
            return this;
        }

        /** Measures each power of two from 2 bytes to 8 MiB, or to the largest datagram. The default is false. */
        public Builder allSizes(boolean allSizes) {
            require(
                    !allSizes || !settings.isAtomic(),
                    "an atomic operation has 8 bytes, so it cannot run at all sizes");
            settings.allSizes = allSizes;
            return this;
        }

        /** Sets how many requests each queue pair times, in place of a duration. The default is 1,000, or 5,000 for write bandwidth. */
        public Builder iterations(long iterations) {
            settings.iterations =
                    Require.range("the number of iterations", iterations, 1, Long.MAX_VALUE / MAX_QUEUE_PAIRS);
            settings.duration = Optional.empty();
            return this;
        }

        /** Sets how long each size is timed, in place of a number of iterations. */
        public Builder duration(Duration duration) {
            settings.duration =
                    Optional.of(PerfSettings.requireDuration("the duration", duration, Duration.ofMillis(1)));
            return this;
        }

        /** Sets how long the first size runs untimed. Each later size gets a tenth of it. The default is a second. */
        public Builder warmUp(Duration warmUp) {
            settings.warmUp = PerfSettings.requireDuration("the warm-up", warmUp, Duration.ZERO);
            return this;
        }

        /** Sets how many requests can be outstanding on each queue pair. The default is 128. For bandwidth alone. */
        public Builder sendDepth(int depth) {
            settings.sendDepth = settings.forBandwidth("the send depth", depth, Integer.MAX_VALUE);
            return this;
        }

        /** Sets how many receives each queue pair keeps posted, which on RC bounds the sends in flight. The default is 512. For sends alone. */
        public Builder receiveDepth(int depth) {
            require(
                    settings.operation == Operation.SEND,
                    settings.operation + " uses no receives, so it has no receive depth");
            settings.receiveDepth = Require.range("the receive depth", depth, 1, Integer.MAX_VALUE);
            return this;
        }

        /** Sets how many requests go in one post, up to the send depth. The default is 1. For bandwidth alone. */
        public Builder postList(int requests) {
            settings.postList = settings.forBandwidth("the post list", requests, Integer.MAX_VALUE);
            return this;
        }

        /**
         * Signals only one request in this many, which must divide a post list. The default is the length of a post
         * list; without one it is 100 or the send depth if that is less, and 1 above 8 KiB. For bandwidth alone.
         */
        public Builder cqModeration(int requests) {
            settings.cqModeration =
                    OptionalInt.of(settings.forBandwidth("the CQ moderation", requests, Integer.MAX_VALUE));
            return this;
        }

        /**
         * Sends messages of up to this size inline. For sends and writes alone. The default is 0, except in a
         * {@link #perftest} latency run.
         */
        public Builder inlineBytes(int bytes) {
            require(
                    bytes == 0 || !settings.isReadOrAtomic(),
                    "the inline size is " + bytes + ", but " + settings.operation + " cannot be inline");
            settings.inlineBytes = OptionalInt.of(Require.range("the inline size", bytes, 0, 1 << 16));
            return this;
        }

        /** Sets how many queue pairs one thread posts to in turn, up to 16,384. The default is 1. For bandwidth alone. */
        public Builder queuePairs(int count) {
            settings.queuePairs = settings.forBandwidth("the number of queue pairs", count, MAX_QUEUE_PAIRS);
            return this;
        }

        /** Has this side sleep for completions rather than spin. The default is false. The two sides may differ. */
        public Builder events(boolean events) {
            require(
                    !events || !settings.latency || settings.operation != Operation.WRITE,
                    "write latency cannot use events, since a write arrives with no completion");
            settings.events = events;
            return this;
        }

        /** Sets how long the peer may be silent, or the run stand still. The default is 30 seconds. The two sides may differ. */
        public Builder timeout(Duration timeout) {
            settings.timeout = PerfSettings.requireDuration("the timeout", timeout, Duration.ofSeconds(1));
            return this;
        }

        /** Sets the device that this side connects from. By default the route decides. The two sides may differ. */
        public Builder device(String name) {
            settings.device = Optional.of(requireNonNull(name, "name"));
            return this;
        }

        /** Sets the device's port that this side connects from, counting from 1. The two sides may differ. */
        public Builder devicePort(int number) {
            settings.port = OptionalInt.of(Require.range("the device's port", number, 1, 255));
            return this;
        }

        /** Sets this side's GID. On RoCE a client connects from that GID's IP address. The two sides may differ. */
        public Builder gidIndex(int index) {
            settings.gidIndex = OptionalInt.of(Require.range("the GID index", index, 0, Integer.MAX_VALUE));
            return this;
        }

        /**
         * Speaks the protocol of {@code ib_write_bw} and its siblings, so that one of them can be the peer. The default
         * is false. Addresses then travel over TCP, and the default device is the first with an active port. Memory is
         * laid out, latencies are summarised, and the small messages of a latency run go inline, as in perftest.
         *
         * <p>That protocol compares no settings. Give the peer the same operation, transport, size, iterations and
         * number of queue pairs.
         */
        public Builder perftest(boolean perftest) {
            settings.perftest = perftest;
            return this;
        }

        /**
         * Has this side prefer the {@linkplain io.github.verbs4j.verbs.CompletionQueueSpec.Builder#direct direct path},
         * which has no SRD. The default is false. Each result says which path was taken. The two sides may differ.
         */
        public Builder direct(boolean direct) {
            settings.direct = direct;
            return this;
        }

        /**
         * Sets the largest MTU that this side offers. The default is the port's. With this, a service level or a traffic
         * class on either side, the queue pairs are connected by hand, which iWARP cannot do.
         */
        public Builder mtu(Mtu mtu) {
            require(mtu.bytes() > 0, "the MTU is " + mtu + ", but must be from MTU_256 to MTU_4096");
            settings.mtu = Optional.of(mtu);
            return this;
        }

        /** Sets the service level of this side's packets, 0 to 15. The default is 0. See {@link #mtu}. */
        public Builder serviceLevel(int level) {
            settings.serviceLevel = Require.range("the service level", level, 0, 15);
            return this;
        }

        /** Sets the traffic class of this side's packets, 0 to 255. The default is 0. See {@link #mtu}. */
        public Builder trafficClass(int trafficClass) {
            settings.trafficClass = Require.range("the traffic class", trafficClass, 0, 255);
            return this;
        }

        /**
         * Returns the run.
         *
         * @throws IllegalStateException if two settings conflict, or perftest has no counterpart of one
         */
        public Perf build() {
            settings.requireConsistent();
            return new Perf(this);
        }

        @Override
        public String toString() {
            return "Builder of " + new Perf(this);
        }
    }
}
