package io.github.verbs4j.perf;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairType;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.LongStream;

/** The settings of a run, with their defaults and rules. A builder changes its own; a {@link Perf} keeps a copy. */
final class PerfSettings implements Cloneable {
    static final int PERFTEST_MIN_ITERATIONS = 5;
    static final Duration LONGEST = Duration.ofDays(365);

    private static final int PERFTEST_MAX_ITERATIONS = 100_000_000;
    private static final int PERFTEST_INLINE_WRITE = 220;
    private static final int PERFTEST_INLINE_SEND = 236;
    private static final int PERFTEST_INLINE_DATAGRAM = 188;
    private static final int PERFTEST_INLINE_SRD = 32;
    private static final long LAST_OF_ALL_SIZES = 1L << 23;
    private static final long LARGEST_MODERATED_SIZE = 8192;

    final Operation operation;
    final boolean latency;
    QueuePairType queuePairType = QueuePairType.RC;
    OptionalLong size = OptionalLong.empty();
    boolean allSizes;
    long iterations;
    Optional<Duration> duration = Optional.empty();
    Duration warmUp = Duration.ofSeconds(1);
    int sendDepth;
    int receiveDepth = 512;
    int postList = 1;
    OptionalInt cqModeration = OptionalInt.empty();
    OptionalInt inlineBytes = OptionalInt.empty();
    int queuePairs = 1;
    boolean events;
    Duration timeout = Duration.ofSeconds(30);
    Optional<String> device = Optional.empty();
    OptionalInt port = OptionalInt.empty();
    OptionalInt gidIndex = OptionalInt.empty();
    boolean perftest;
    boolean direct;
    Optional<Mtu> mtu = Optional.empty();
    int serviceLevel;
    int trafficClass;

    PerfSettings(Operation operation, boolean latency) {
        this.operation = requireNonNull(operation);
        require(
                operation == Operation.SEND || operation == Operation.WRITE || isReadOrAtomic(),
                "the operation is " + operation + ", but must be SEND, WRITE, READ, FETCH_AND_ADD or COMPARE_AND_SWAP");
        this.latency = latency;
        iterations = operation == Operation.WRITE && !latency ? 5000 : 1000;
        sendDepth = latency ? 1 : 128;
    }

    /** A shallow copy is sufficient, because every field has an immutable type. */
    @Override
    public PerfSettings clone() {
        try {
            return (PerfSettings) super.clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    DeviceChoice deviceChoice() {
        return new DeviceChoice(device, port, gidIndex);
    }

    /** Reads and atomics need no software on the server, and bring bytes back. */
    boolean isReadOrAtomic() {
        return operation == Operation.READ || isAtomic();
    }

    boolean isAtomic() {
        return operation == Operation.FETCH_AND_ADD || operation == Operation.COMPARE_AND_SWAP;
    }

    boolean isReliable() {
        return queuePairType == QueuePairType.RC || queuePairType == QueuePairType.SRD;
    }

    boolean isPingPong() {
        return latency && !isReadOrAtomic();
    }

    /** Later sizes need less, since the JIT compiler has compiled the loop by then. */
    Duration warmUpOf(int sizeIndex) {
        return sizeIndex == 0 ? warmUp : warmUp.dividedBy(10);
    }

    /** Whether a message must fit one datagram. SRD's reads and writes need not. */
    boolean sendsDatagrams() {
        return isConnectionless() && operation == Operation.SEND;
    }

    boolean isConnectionless() {
        return queuePairType == QueuePairType.UD || queuePairType == QueuePairType.SRD;
    }

    boolean meetsOverTcp() {
        return perftest || queuePairType == QueuePairType.SRD;
    }

    boolean choosesPath() {
        return mtu.isPresent() || serviceLevel != 0 || trafficClass != 0;
    }

    List<Long> sizes(long datagramBytes) {
        long limit = sendsDatagrams() ? datagramBytes : LAST_OF_ALL_SIZES;
        if (allSizes) {
            return LongStream.iterate(2, each -> each <= limit, each -> 2 * each)
                    .boxed()
                    .toList();
        }
        return List.of(size.orElse(isAtomic() ? Long.BYTES : latency ? 2 : Math.min(limit, 65536)));
    }

    int cqModerationAt(long bytes) {
        return cqModeration.orElse(
                postList > 1 ? postList : bytes > LARGEST_MODERATED_SIZE ? 1 : Math.min(100, sendDepth));
    }

    /** The default reserves no more than the run uses, since some devices allow less than perftest's limit. */
    int inlineBytesOrDefault() {
        if (inlineBytes.isPresent() || !perftest || !latency || !canBeInline()) {
            return inlineBytes.orElse(0);
        }
        int limit = switch (queuePairType) {
            case UD -> PERFTEST_INLINE_DATAGRAM;
            case SRD -> PERFTEST_INLINE_SRD;
            default -> operation == Operation.WRITE ? PERFTEST_INLINE_WRITE : PERFTEST_INLINE_SEND;
        };
        return sizes(limit).stream()
                .filter(each -> each <= limit)
                .mapToInt(Long::intValue)
                .max()
                .orElse(0);
    }

    private boolean canBeInline() {
        return operation == Operation.SEND || (operation == Operation.WRITE && queuePairType != QueuePairType.SRD);
    }

    /** Whether the server takes part in the traffic, and so must know how much of it there will be. */
    boolean isTwoSided() {
        return operation == Operation.SEND || (latency && operation == Operation.WRITE);
    }

    /** The settings that {@link SharedSettings} leaves out, each after a comma. */
    String describeUnshared() {
        return (events ? ", events" : "")
                + (direct ? ", direct" : "")
                + (perftest ? ", perftest's protocol" : "")
                + mtu.map(each -> ", MTU " + each.bytes()).orElse("")
                + (serviceLevel == 0 ? "" : ", service level " + serviceLevel)
                + (trafficClass == 0 ? "" : ", traffic class " + trafficClass);
    }

    void requireTransport(QueuePairType type) {
        List<String> supported = switch (operation) {
            case SEND -> List.of("RC", "UC", "UD", "SRD");
            case WRITE -> List.of("RC", "UC", "SRD");
            case READ -> List.of("RC", "SRD");
            default -> List.of("RC");
        };
        String alternatives = String.join(", ", supported).replaceFirst(", (\\w+)$", " or $1");
        require(
                supported.contains(type.name()),
                operation + " cannot be measured on " + type + "; use " + alternatives);
    }

    void requireConsistent() {
        int moderation = cqModeration.orElse(1);
        if (allSizes && size.isPresent()) {
            throw new IllegalStateException("ask for one size or for all sizes, not both");
        }
        if (postList > sendDepth || moderation > sendDepth) {
            throw new IllegalStateException(
                    (postList > sendDepth ? "the post list is " + postList : "the CQ moderation is " + moderation)
                            + ", but must be at most the send depth of " + sendDepth);
        }
        if (postList > 1 && postList % moderation != 0) {
            throw new IllegalStateException(
                    "the CQ moderation is " + moderation + ", but must divide the post list of " + postList);
        }
        if (perftest) {
            requirePerftestCanMatch();
        }
        if (queuePairType == QueuePairType.SRD) {
            requireSrdCan();
        }
    }

    private void requireSrdCan() {
        if (direct) {
            throw new IllegalStateException("the direct path has no SRD; use RC, UC or UD, or turn it off");
        }
        if (mtu.isPresent() || trafficClass != 0) {
            throw new IllegalStateException(
                    "SRD has no " + (mtu.isPresent() ? "path MTU" : "traffic class") + "; leave it out");
        }
        if (inlineBytes.orElse(0) > 0 && !canBeInline()) {
            throw new IllegalStateException(
                    "the inline size is " + inlineBytes.getAsInt() + ", but on SRD only a send can be inline");
        }
    }

    private void requirePerftestCanMatch() {
        if (duration.isPresent() && isTwoSided()) {
            throw new IllegalStateException(
                    "perftest cannot be told when a " + operation + (latency ? " latency" : " bandwidth")
                            + " run of a given duration ends; give both sides a number of iterations");
        }
        if (duration.isEmpty() && (iterations < PERFTEST_MIN_ITERATIONS || iterations > PERFTEST_MAX_ITERATIONS)) {
            throw new IllegalStateException("the number of iterations is " + iterations + ", but perftest takes from "
                    + PERFTEST_MIN_ITERATIONS + " to " + PERFTEST_MAX_ITERATIONS);
        }
        if (size.orElse(0) > Integer.MAX_VALUE) {
            throw new IllegalStateException(
                    "the size is " + size.getAsLong() + ", but perftest takes at most " + Integer.MAX_VALUE);
        }
    }

    void requireServerOf(boolean tcpClients) {
        if (meetsOverTcp() != tcpClients) {
            throw new IllegalStateException(
                    tcpClients
                            ? "only perftest's and SRD's clients come over TCP; turn perftest on, or call serve with a Listener"
                            : (perftest ? "perftest's" : "SRD's")
                                    + " clients come over TCP; call serve with a ServerSocketChannel");
        }
    }

    int forBandwidth(String name, int value, int max) {
        require(
                !latency || value == 1,
                name + " is " + value + ", but must be 1 for latency, which times one request at a time");
        return Require.range(name, value, 1, max);
    }

    static Duration requireDuration(String name, Duration value, Duration min) {
        require(
                value.compareTo(min) >= 0 && value.compareTo(LONGEST) <= 0,
                name + " is " + SharedSettings.seconds(value) + ", but must be from " + SharedSettings.seconds(min)
                        + " to a year");
        return value;
    }

    static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
