package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.mlx5.Mlx5Rings;
import io.github.verbs4j.internal.os.Platform;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Whether a context's queues can be direct, and what such queues leave out on every device. Thread-safe. */
final class DirectPath {
    /** The opcodes that a direct queue takes, as bits. */
    static final int OPCODES =
            Opcodes.Sets.DATAGRAM | Opcodes.Sets.WRITES | Opcodes.Sets.FETCHES | (1 << Opcodes.SEND_WITH_INV);

    /**
     * How many of a context's direct queue pairs get a doorbell register of their own. All processes share the card's few
     * hundred to few thousand, and libmlx5 gives none back before its context closes.
     */
    static final int OWN_REGISTERS = 64;

    /** The thread domains that serve one queue pair each. */
    final AtomicInteger ownRegisters = new AtomicInteger();

    private final ContextNode context;
    private final @Nullable Mlx5Rings rings;

    /** Null until a trial has run to its end. Then it holds what went wrong, if anything did. */
    @SuppressWarnings("NullableOptional")
    private @Nullable Optional<String> selfTestResult;

    DirectPath(ContextNode context) {
        this.context = context;
        rings = context.mlx5 == null ? null : new Mlx5Rings(context.mlx5);
    }

    /** Whether some queue of this context may turn out to be direct. */
    boolean hasMlx5dv() {
        return rings != null;
    }

    Mlx5Rings rings() {
        return requireNonNull(rings);
    }

    /** Returns why no queue can be direct now. The first call tries the path on the device. */
    Optional<String> findUnsupportedReason() {
        String device = context.device.name();
        if (context.provider != Provider.MLX5) {
            return Optional.of(device + " is not an mlx5 device");
        }
        if (rings == null) {
            return Optional.of("the libmlx5 of " + device + " has no mlx5dv_init_obj");
        }
        if (Platform.current() != Platform.X86_64) {
            return Optional.of(
                    "the direct path needs x86-64, as Java has no fence that reaches a device on this processor");
        }
        for (String variable : List.of("MLX5_QP_SIGNATURE", "MLX5_SRQ_SIGNATURE")) {
            if (System.getenv(variable) != null) {
                return Optional.of(variable + " is set, and the direct path does not sign requests");
            }
        }
        return runSelfTestOnce(device);
    }

    private synchronized Optional<String> runSelfTestOnce(String device) {
        try {
            if (selfTestResult == null) {
                selfTestResult = DirectTrial.run((Context) requireNonNull(context.handle()))
                        .map(fault -> "a trial of the direct path on " + device + " failed: " + fault);
            }
            return selfTestResult;
        } catch (VerbsException e) {
            // A port may yet come up, or a register be freed, so the next queue tries again.
            return Optional.of(
                    lacksRegister(e)
                            ? noRegister(e)
                            : "a trial of the direct path on " + device + " could not be set up: " + e.getMessage());
        }
    }

    static boolean lacksRegister(VerbsException failure) {
        return failure.call().equals(Call.IBV_ALLOC_TD.functionName());
    }

    String noRegister(VerbsException refusal) {
        return context.device.name() + " has no doorbell register to spare: " + refusal.getMessage();
    }

    /** Throws if the queue asked for the direct path, whether or not it got it. */
    static void refuse(CompletionQueueNode queue, Call call, String what) {
        if (queue.prefersDirect) {
            throw leftOut(call, what);
        }
    }

    static VerbsException leftOut(Call call, String what) {
        return VerbsErrors.unsupported(
                call,
                "a completion queue with direct(true) leaves out " + what
                        + ", on every device; use a queue without that option");
    }
}
