package io.github.verbs4j.internal.software;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.Slots;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.DataCall;
import io.github.verbs4j.internal.calls.Failure;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives the slots of the software device's structs C addresses, for C code that a user hands a native pointer to.
 * verbs4j itself calls the device directly, so this waits until such a pointer is asked for.
 */
final class Upcalls {
    private static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    private static final Map<Call, Long> STUBS = new EnumMap<>(Call.class);

    /** A stub holds this class loader for as long as it exists, so the stubs go with the last device that has them. */
    private static @Nullable Arena arena;

    private static int devices;

    private Upcalls() {}

    static void retain() {
        if (arena == null) {
            arena = Arena.ofAuto();
        }
        devices++;
    }

    static void release() {
        if (--devices == 0) {
            STUBS.clear();
            arena = null;
        }
    }

    /** Fills the slots of a context, or of an extended queue pair or completion queue. */
    static void fillSlots(SoftObject owner) {
        for (Call call : Call.values()) {
            if (owner.hasSlot(call)) {
                Memory.putLong(
                        owner.address + Slots.offset(call, Platform.current()),
                        STUBS.computeIfAbsent(call, Upcalls::link));
            }
        }
    }

    private static long link(Call call) {
        // The JVM would make a segment for each pointer outside any catch, so pointers pass as longs.
        FunctionDescriptor prototype = DataCall.withRawPointers(call);
        MethodType type = prototype.toMethodType();
        try {
            MethodHandle target = call.isOnDataPath()
                    ? SoftDataPath.handleOf(call, type)
                    : withRawPointers(offDataPath(call, call.descriptor().toMethodType()));
            target = refusingNulls(call, target);
            // The JVM would abort if anything left an upcall.
            MethodHandle failure = MethodHandles.explicitCastArguments(
                    LOOKUP.findStatic(
                                    Upcalls.class,
                                    "result",
                                    MethodType.methodType(long.class, Call.class, Throwable.class))
                            .bindTo(call),
                    MethodType.methodType(type.returnType(), Throwable.class));
            return Linker.nativeLinker()
                    .upcallStub(
                            MethodHandles.catchException(target, Throwable.class, failure),
                            prototype,
                            requireNonNull(arena))
                    .address();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(call.functionName(), e);
        }
    }

    /** Makes a function fail with EINVAL where it would follow a NULL argument. */
    private static MethodHandle refusingNulls(Call call, MethodHandle function) throws ReflectiveOperationException {
        List<MemoryLayout> arguments = call.descriptor().argumentLayouts();
        MethodHandle checked = function;
        for (int i = 0; i < arguments.size(); i++) {
            if (arguments.get(i) instanceof AddressLayout && !mayBeNull(call, i)) {

                checked = MethodHandles.filterArguments(
                        checked,
                        i,
                        LOOKUP.findStatic(Upcalls.class, "nonNull", MethodType.methodType(long.class, long.class)));
            }
        }
        return checked;
    }

    private static boolean mayBeNull(Call call, int argument) {
        return switch (call) {
            // The optional input, and an empty list of requests.
            case IBV_QUERY_DEVICE_EX, IBV_POST_SEND, IBV_POST_RECV, IBV_POST_SRQ_RECV -> argument == 1;
            // A builder returns nothing, so it checks for itself and makes ibv_wr_complete fail.
            default -> call.home() == Home.IBV_QP_EX && argument > 0;
        };
    }

    @SuppressWarnings("UnusedMethod") // Found by name.
    private static long nonNull(long pointer) {
        ErrnoException.unlessValid(pointer != 0);
        return pointer;
    }

    private static MethodHandle withRawPointers(MethodHandle typed) throws ReflectiveOperationException {
        MethodHandle at = LOOKUP.findStatic(Memory.class, "at", MethodType.methodType(MemorySegment.class, long.class));
        MethodHandle raw = typed;
        for (int i = 0; i < typed.type().parameterCount(); i++) {
            if (typed.type().parameterType(i) == MemorySegment.class) {
                raw = MethodHandles.filterArguments(raw, i, at);
            }
        }
        return typed.type().returnType() != MemorySegment.class
                ? raw
                : MethodHandles.filterReturnValue(
                        raw, LOOKUP.findVirtual(MemorySegment.class, "address", MethodType.methodType(long.class)));
    }

    /** Calls the typed method on the device that the first argument belongs to. A method with no result gives zero. */
    private static MethodHandle offDataPath(Call call, MethodType type) throws ReflectiveOperationException {
        MethodType typed = call.failure() == Failure.CODE ? type.changeReturnType(void.class) : type;
        return MethodHandles.foldArguments(
                        LOOKUP.findVirtual(Libibverbs.class, call.methodName(), typed),
                        LOOKUP.findStatic(
                                Upcalls.class,
                                "deviceOf",
                                MethodType.methodType(Libibverbs.class, MemorySegment.class)))
                .asType(type);
    }

    @SuppressWarnings("UnusedMethod") // Found by name.
    private static Libibverbs deviceOf(MemorySegment object) {
        synchronized (ObjectTable.LOCK) {
            return SoftLibibverbs.locked(ObjectTable.at(object, SoftObject.class).device, failure -> failure);
        }
    }

    @SuppressWarnings("UnusedMethod") // Found by name.
    private static long result(Call call, Throwable failure) {
        int errno = failure instanceof CallFailure failed
                ? failed.errno()
                : failure instanceof ErrnoException refused ? refused.errno : Errno.EIO.code();
        return call.failure() == Failure.NULL ? 0 : call.failure().result(errno);
    }
}
