package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_qp_attr;
import io.github.verbs4j.internal.binding.Timers;
import io.github.verbs4j.internal.util.Require;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Converts the parts of an {@code ibv_qp_attr} that are not plain numbers: its two paths and its timers. */
final class QueuePairAttributeCodec {
    private QueuePairAttributeCodec() {}

    /** Null if the path was not asked for, or has not been set. */
    static @Nullable AddressVector readPath(MemorySegment path, int asked) {
        AddressVector address = AddressVector.read(path);
        boolean set = address.lid() != 0 || !address.gid().orElse(Gid.ZERO).isZero();
        return asked != 0 && set ? address : null;
    }

    /** Checks the attributes against the device's limits, and writes their paths into their struct. */
    static MemorySegment complete(QueuePairAttributes attributes, MemorySegment struct, ContextNode context) {
        DeviceAttributes limits = context.limits;
        if (attributes.has(QueuePairField.PORT)) {
            Addressing.requirePort(context, attributes.port());
        }
        if (attributes.has(QueuePairField.INITIATOR_DEPTH)) {
            context.requireAtMost("initiatorDepth", attributes.initiatorDepth(), limits.maxInitiatorDepth());
        }
        if (attributes.has(QueuePairField.RESPONDER_RESOURCES)) {
            context.requireAtMost(
                    "responderResources", attributes.responderResources(), limits.maxResponderResources());
        }
        if (attributes.has(QueuePairField.ADDRESS)) {
            AddressVector address = attributes.address();
            Addressing.write(context, address, ibv_qp_attr.ah_attr(struct));
            if (attributes.has(QueuePairField.PATH_MTU)) {
                Require.deviceLimit(
                        "pathMtu",
                        attributes.pathMtu().bytes(),
                        context.queries.port(address.port()).activeMtu().bytes(),
                        "port " + address.port() + " of " + context.device.name());
            }
        }
        if (attributes.has(QueuePairField.ALTERNATE_PATH)) {
            Addressing.write(context, attributes.alternatePath(), ibv_qp_attr.alt_ah_attr(struct));
        }
        return struct;
    }

    static int rnrCode(Duration wait) {
        // The longest wait is step 32, which is written as code 0.
        return firstStep("minRnrTimer", wait, Timers.MAX_CODE + 1, Timers::rnrNanos) % (Timers.MAX_CODE + 1);
    }

    static int ackCode(Duration timeout) {
        return timeout.isZero() ? 0 : firstStep("ackTimeout", timeout, Timers.MAX_CODE, Timers::ackTimeoutNanos);
    }

    private static int firstStep(String name, Duration wanted, int lastStep, IntFunction<Long> nanos) {
        for (int step = 1; step <= lastStep && !wanted.isNegative(); step++) {
            if (wanted.compareTo(Duration.ofNanos(nanos.apply(step))) <= 0) {
                return step;
            }
        }
        throw new IllegalArgumentException(
                name + " is " + wanted + ", but must be from zero to " + Duration.ofNanos(nanos.apply(lastStep)));
    }
}
