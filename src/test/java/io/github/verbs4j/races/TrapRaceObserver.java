package io.github.verbs4j.races;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.internal.lifetime.Guards;
import io.github.verbs4j.internal.lifetime.QueueGuard;
import io.github.verbs4j.internal.os.Membarrier;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** Checks that each close meets a biased guard, and counts the closes that begin during a call of the trap device. */
final class TrapRaceObserver implements RaceRunner.Observer {
    private static final ClassValue<List<Field>> GUARDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> handle) {
            List<Field> guards = Stream.of(handle.getDeclaredFields())
                    .filter(field -> QueueGuard.class.isAssignableFrom(field.getType()))
                    .toList();
            guards.forEach(field -> field.setAccessible(true));
            return guards;
        }
    };

    final AtomicLong biased = new AtomicLong();
    final AtomicLong duringCall = new AtomicLong();

    private final MemorySegment callsInside;

    TrapRaceObserver(Path library) {
        callsInside = SymbolLookup.libraryLookup(library, Arena.global())
                .find("trap_calls_inside")
                .orElseThrow()
                .reinterpret(JAVA_INT.byteSize());
    }

    @Override
    public void warmed(RaceResources resources) {
        Object handle = resources.srq != null ? resources.srq : resources.qp != null ? resources.qp : resources.cq;
        for (Field field : GUARDS.get(handle.getClass())) {
            if (isBiasedToThisThread(field, handle)) {
                biased.incrementAndGet();
                return;
            }
        }
        if (Membarrier.isAvailable()) {
            throw new AssertionError("no guard of " + handle + " is biased, so the race would miss the fast path");
        }
    }

    private static boolean isBiasedToThisThread(Field field, Object handle) {
        try {
            return Guards.runGuarded((QueueGuard) field.get(handle), () -> {});
        } catch (IllegalAccessException e) {
            throw new LinkageError(field.toString(), e);
        }
    }

    @Override
    public void closing() {
        if (callsInside.get(JAVA_INT, 0) > 0) {
            duringCall.incrementAndGet();
        }
    }
}
