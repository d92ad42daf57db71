package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/** Finds out why a device refused to make a queue pair. Drivers answer with a bare errno, so it makes smaller trials. */
final class CreationErrors {
    private record Size(
            String name,
            int least,
            ToIntFunction<QueuePairSpec> asked,
            BiConsumer<QueuePairSpec.Builder, Integer> set) {}

    /** No attribute gives the true limits: mlx5's depth, for one, depends on the room that a request takes. */
    private static final List<Size> SIZES = List.of(
            new Size("inlineBytes", 0, QueuePairSpec::inlineBytes, QueuePairSpec.Builder::inlineBytes),
            new Size("tsoHeaderBytes", 0, QueuePairSpec::tsoHeaderBytes, CreationErrors::setTsoHeaderBytes),
            new Size("sendDepth", 1, QueuePairSpec::sendDepth, QueuePairSpec.Builder::sendDepth),
            new Size("sendSges", 1, QueuePairSpec::sendSges, QueuePairSpec.Builder::sendSges),
            new Size("receiveDepth", 1, QueuePairSpec::receiveDepth, QueuePairSpec.Builder::receiveDepth),
            new Size("receiveSges", 1, QueuePairSpec::receiveSges, QueuePairSpec.Builder::receiveSges));

    private final ContextNode context;
    private final Device device;
    private final QueuePairSpec spec;
    private final Predicate<QueuePairSpec> works;

    /** {@code works} makes a queue pair and destroys it again, and returns whether it could. */
    CreationErrors(ContextNode context, QueuePairSpec spec, Predicate<QueuePairSpec> works) {
        this.context = context;
        device = context.device;
        this.spec = spec;
        this.works = works;
    }

    /** A trial of a size that no headers could have is one without TSO. */
    private static void setTsoHeaderBytes(QueuePairSpec.Builder spec, int bytes) {
        spec.tsoHeaderBytes(bytes < RawFrames.LEAST_TSO_HEADER_BYTES ? 0 : bytes);
    }

    static boolean lacksPrivilege(VerbsException failure) {
        return failure.errno() == Errno.EPERM.code();
    }

    /** The kernel checks the privilege before it asks whether the device has raw packets. */
    static VerbsException ofPrivilege(VerbsException failure, ContextNode context) {
        boolean able = context.limits.has(DeviceCapability.RAW_PACKET);
        return VerbsErrors.because(
                failure,
                "a raw packet queue pair needs CAP_NET_RAW; run as root, or grant the process that capability"
                        + (able ? "" : ". But " + context.device.name() + " does not report raw packets either"));
    }

    RuntimeException explain(VerbsException failure) {
        if (spec.type() == QueuePairType.RAW_PACKET && lacksPrivilege(failure)) {
            return ofPrivilege(failure, context);
        }
        if (failure instanceof UnsupportedVerbException) {
            return VerbsErrors.because(failure, lacking());
        }
        // If a second attempt works, the specification was not at fault.
        if (failure.errno() == Errno.EINVAL.code() && !works.test(spec)) {
            for (Size size : SIZES) {
                int limit = largestThatWorks(size);
                if (limit >= size.least) {
                    return new IllegalArgumentException(
                            size.name + " is " + size.asked.applyAsInt(spec) + ", but " + device.name()
                                    + " allows at most " + limit + " on such a queue pair",
                            failure);
                }
            }
            QueuePairSpec.Builder smallest = spec.toBuilder();
            SIZES.forEach(size -> size.set.accept(smallest, size.least));
            return works.test(smallest.build())
                    ? new IllegalArgumentException(
                            spec + " is too large for " + device.name() + " in more than one size; ask for fewer SGEs"
                                    + " and inline bytes, and for smaller depths",
                            failure)
                    : new UnsupportedVerbException(failure.call(), failure.errno(), lacking());
        }
        return VerbsErrors.because(
                failure,
                VerbsErrors.likely(Call.IBV_CREATE_QP, Errno.of(failure.errno())) + "; the request was " + spec);
    }

    /** Less than the size's least value, if lowering this size alone does not help. */
    private int largestThatWorks(Size size) {
        int fits = size.least - 1;
        int tooMany = size.asked.applyAsInt(spec);
        // The least is tried first, which settles it in one trial for a size that is not at fault.
        for (int trial = size.least; tooMany - fits > 1; trial = (fits + tooMany) / 2) {
            QueuePairSpec.Builder smaller = spec.toBuilder();
            size.set.accept(smaller, trial);
            if (works.test(smaller.build())) {
                fits = trial;
            } else {
                tooMany = trial;
            }
        }
        return fits;
    }

    private boolean lacks(Operation operation) {
        return spec.extended().contains(operation)
                && !works.test(spec.toBuilder().extended(operation).build());
    }

    private String lacking() {
        if (!spec.extended().isEmpty() && works.test(spec.classic())) {
            // These cannot be posted the classic way, so leaving out extended() would not help.
            if (lacks(Operation.FLUSH)) {
                return device.name() + " " + SendRules.NO_FLUSH;
            }
            if (lacks(Operation.ATOMIC_WRITE)) {
                return device.name() + " or its provider has no atomicWrite; use compareAndSwap";
            }
            return device.name() + " cannot post " + spec.extended()
                    + " through the extended API; leave out extended()";
        }
        if (spec.type() == QueuePairType.SRD && spec.serviceLevel() != 0) {
            return device.name() + " or its libefa has no serviceLevel " + spec.serviceLevel()
                    + " for SRD; leave it out";
        }
        if (spec.type() == QueuePairType.RAW_PACKET) {
            return device.name() + " has no RAW_PACKET queue pairs; they need an Ethernet card, such as a ConnectX";
        }
        String instead = device.transport() == Transport.IWARP
                ? "iWARP has only RC, through the connection manager"
                : device.transport() == Transport.UNSPECIFIED || spec.type() == QueuePairType.RC
                        ? "on EFA, use SRD or UD"
                        : "use RC";
        return device.name() + " has no " + spec.type() + " queue pairs"
                + (spec.sharedReceiveQueue().isPresent() ? ", or none with a shared receive queue; " : "; ") + instead;
    }
}
