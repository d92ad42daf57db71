package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.binding.Backend;
import io.github.verbs4j.internal.binding.FaultInjector;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Libefa;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.calls.LockedLibefa;
import io.github.verbs4j.internal.calls.LockedLibrdmacm;
import io.github.verbs4j.internal.software.cm.SoftLibrdmacm;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.util.Map;
import java.util.function.Function;

/**
 * The way into one software fabric. Its functions are Java methods over the real C structs. Going through upcall stubs
 * would dominate the start-up time, and abort the JVM when the stack overflowed on the way in.
 */
public final class SoftwareBackend implements Backend {
    /** The longest message that the device and its wire protocol can carry. */
    public static final long MAX_MESSAGE_BYTES = 1L << 30;

    /** Stands for the address of every function, and is that of none. */
    private static final long IN_JAVA = 1;

    private final DeviceState device;
    private boolean hasStubs;

    public SoftwareBackend(boolean strict, long maxMessageBytes) {
        device = new DeviceState(strict, maxMessageBytes);
    }

    @Override
    public Libibverbs verbs(Function<CallFailure, RuntimeException> errors) {
        return SoftLibibverbs.locked(device, errors);
    }

    @Override
    public Librdmacm cm(Function<CallFailure, RuntimeException> errors) {
        return new LockedLibrdmacm(new SoftLibrdmacm(device), new DeviceGate(device.faults), errors);
    }

    @Override
    public Libefa efa(long context, Function<CallFailure, RuntimeException> errors) {
        return new LockedLibefa(new SoftLibefa(), new DeviceGate(device.faults), errors);
    }

    @Override
    public long find(Call call) {
        return IN_JAVA;
    }

    @Override
    public long slot(long owner, Call call) {
        return IN_JAVA;
    }

    @Override
    public MethodHandle bind(Call call, long function, MethodType type, boolean critical) {
        return SoftDataPath.handleOf(call, type);
    }

    @Override
    public Provider provider(long context) {
        return Provider.OTHER;
    }

    @Override
    public void exposeToC() {
        synchronized (ObjectTable.LOCK) {
            if (!hasStubs) {
                Upcalls.retain();
                hasStubs = true;
            }
            device.exposeToC();
        }
    }

    @Override
    public FaultInjector faults() {
        return device.faults;
    }

    @Override
    public boolean limitsLockedMemory() {
        return device.enforcesLockLimit;
    }

    @Override
    public Map<String, Long> counters(int port) {
        synchronized (ObjectTable.LOCK) {
            return device.counters(Port.numbered(port)).byName();
        }
    }

    /** Returns the object count for each subclass of {@code SoftObject}, by its simple name. */
    public Map<String, Integer> inventory() {
        synchronized (ObjectTable.LOCK) {
            return device.inventory();
        }
    }

    @Override
    public void close() {
        synchronized (ObjectTable.LOCK) {
            device.close();
            if (hasStubs) {
                hasStubs = false;
                Upcalls.release();
            }
        }
    }
}
