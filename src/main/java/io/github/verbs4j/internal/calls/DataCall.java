package io.github.verbs4j.internal.calls;

import static io.github.verbs4j.internal.abi.Abi.EOPNOTSUPP;
import static java.util.Objects.requireNonNull;

import java.lang.foreign.AddressLayout;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VolatileCallSite;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The call site of one function of the data path. Each provider has its own version of the function, and a queue holds
 * a key that says which: the function's address, negated if the call is critical. The site compares the key with those
 * that it has seen, and calls a handle that is bound to that address. In a static final field the compiler turns this
 * into one comparison and a plain call, where passing the address as a segment would have it check a class and a scope.
 */
public final class DataCall {
    private static final MethodHandle SAME = findSame();
    private static final Map<Call, DataCall> ALL = new ConcurrentHashMap<>();

    private final Call call;
    private final MethodType type;
    private final VolatileCallSite site;

    /** Providers are few and are never unloaded, so the chain stays short. */
    private final Set<Long> keys = new HashSet<>();

    private DataCall(Call call, MethodType type) {
        this.call = call;
        this.type = type;
        site = new VolatileCallSite(type.insertParameterTypes(0, long.class));
    }

    /** Returns a handle that takes a key and then the function's arguments, with pointers as {@code long}s. */
    static MethodHandle declare(Call call, Class<?> result, Class<?>... parameters) {
        DataCall declared = new DataCall(call, MethodType.methodType(result, parameters));
        ALL.put(call, declared);
        return declared.site.dynamicInvoker();
    }

    /** The key of the declared function in a slot of a context, queue pair or completion queue; zero if it is empty. */
    static long keyOf(Symbols symbols, long owner, Call call, boolean critical) {
        return requireNonNull(ALL.get(call)).add(symbols, symbols.slot(owner, call), critical);
    }

    private synchronized long add(Symbols symbols, long function, boolean critical) {
        long key = critical ? -function : function;
        if (!keys.contains(key)) {
            MethodHandle target = function == 0 ? absent() : symbols.bind(call, function, type, critical);
            MethodHandle keyed = MethodHandles.dropArguments(target, 0, long.class);
            // No caller has a key that was not added, so the first needs no test.
            site.setTarget(
                    keys.isEmpty()
                            ? keyed
                            : MethodHandles.guardWithTest(
                                    MethodHandles.insertArguments(SAME, 0, key), keyed, site.getTarget()));
            keys.add(key);
        }
        return key;
    }

    /** Links a C function. A critical call skips the JVM's change of thread state, and holds off safepoints. */
    static MethodHandle link(Call call, long function, boolean critical) {
        Linker.Option[] options = critical ? new Linker.Option[] {Linker.Option.critical(false)} : new Linker.Option[0];
        return Linker.nativeLinker()
                .downcallHandle(withRawPointers(call), options)
                .bindTo(MemorySegment.ofAddress(function));
    }

    /** The prototype with pointers as {@code long}s, which the linker passes without scope checks or allocation. */
    public static FunctionDescriptor withRawPointers(Call call) {
        List<MemoryLayout> layouts = call.descriptor().argumentLayouts();
        MemoryLayout[] arguments = new MemoryLayout[layouts.size()];
        for (int i = 0; i < arguments.length; i++) {
            arguments[i] = layouts.get(i) instanceof AddressLayout ? ValueLayout.JAVA_LONG : layouts.get(i);
        }
        Optional<MemoryLayout> result = call.descriptor().returnLayout();
        return result.isPresent()
                ? FunctionDescriptor.of(
                        result.get() instanceof AddressLayout ? ValueLayout.JAVA_LONG : result.get(), arguments)
                : FunctionDescriptor.ofVoid(arguments);
    }

    private MethodHandle absent() {
        MethodHandle outcome = call.canFail()
                ? MethodHandles.constant(int.class, -EOPNOTSUPP())
                : MethodHandles.throwException(type.returnType(), IllegalStateException.class)
                        .bindTo(new IllegalStateException("the provider has no " + call.functionName()));
        return MethodHandles.dropArguments(outcome, 0, type.parameterList());
    }

    private static MethodHandle findSame() {
        try {
            return MethodHandles.lookup()
                    .findStatic(DataCall.class, "same", MethodType.methodType(boolean.class, long.class, long.class));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("same", e);
        }
    }

    @SuppressWarnings("UnusedMethod") // Found by name.
    private static boolean same(long left, long right) {
        return left == right;
    }
}
