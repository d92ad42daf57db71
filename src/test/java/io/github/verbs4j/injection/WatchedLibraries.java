package io.github.verbs4j.injection;

import io.github.verbs4j.internal.binding.Backend;
import io.github.verbs4j.internal.binding.SharedLibraries;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Failure;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.Fabric;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A fabric on the machine's real libraries that lists the native objects it makes, and can fail one call of libibverbs. */
final class WatchedLibraries implements AutoCloseable {
    private static final Map<String, Call> CALLS = Stream.of(Call.values())
            .filter(call -> call.symbol().matches("_?ibv_.*"))
            .collect(Collectors.toMap(Call::methodName, call -> call));

    final Fabric fabric;
    private final Map<Long, Call> objects = new ConcurrentHashMap<>();
    private final AtomicInteger countdown = new AtomicInteger();
    private volatile @Nullable Call failed;

    @SuppressWarnings("unchecked") // The argument of Backend.verbs.
    WatchedLibraries() throws ReflectiveOperationException {
        Backend real = new SharedLibraries("libibverbs.so.1", "librdmacm.so.1");
        Backend watched = proxy(Backend.class, (_, method, arguments) -> {
            Object result = invoke(real, method, arguments);
            return result instanceof Libibverbs verbs
                    ? watch(verbs, (Function<CallFailure, RuntimeException>) arguments[0])
                    : result;
        });
        Constructor<Fabric> constructor = Fabric.class.getDeclaredConstructor(String.class, Backend.class);
        constructor.setAccessible(true);
        fabric = constructor.newInstance("a watched fabric", watched);
    }

    private Libibverbs watch(Libibverbs verbs, Function<CallFailure, RuntimeException> errors) {
        return proxy(Libibverbs.class, (_, method, arguments) -> {
            Call call = CALLS.get(method.getName());
            // The pump's thread makes those that would block, at times of its own.
            if (call.canFail() && call.failure() != Failure.WOULD_BLOCK && countdown.decrementAndGet() == 0) {
                failed = call;
                throw errors.apply(
                        new CallFailure(call, Errno.EIO.code(), call.failure().result(Errno.EIO.code())));
            }
            Object result = invoke(verbs, method, arguments);
            if (call.symbol().matches("ibv_(alloc|create|reg|open)_.*")) {
                objects.put(((MemorySegment) result).address(), call);
            } else if (call.symbol().matches("ibv_(dealloc|destroy|dereg|free|close)_.*")) {
                objects.remove(((MemorySegment) arguments[0]).address());
            }
            return result;
        });
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private static Object invoke(Object target, Method method, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    /** Makes the nth call from now fail with EIO, without reaching the library. */
    void failCall(int nth) {
        countdown.set(nth);
    }

    Optional<Call> failed() {
        return Optional.ofNullable(failed);
    }

    /** What made each object that still exists. A queue pair of libmlx5's is missing, but would hold back its domain. */
    List<Call> objects() {
        return List.copyOf(objects.values());
    }

    @Override
    public void close() {
        fabric.close();
    }
}
