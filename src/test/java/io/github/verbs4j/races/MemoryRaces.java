package io.github.verbs4j.races;

import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.verbs.MemoryRegion;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Posts against the freeing of the memory that they name. */
final class MemoryRaces {
    private MemoryRaces() {}

    static void sendAgainstRegion(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            MemoryRegion source = resources.pd.allocate(RaceResources.BYTES);
            resources.request.from(source);
            resources.requestsMayFail = true;
            runner.race(resources, resources::send, source::close);
        }
    }

    /** The arena refuses to close until its region has. */
    static void sendAgainstRegisteredArena(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            Arena arena = Arena.ofShared();
            MemoryRegion source = resources.pd.register(arena.allocate(RaceResources.BYTES));
            resources.request.from(source);
            resources.requestsMayFail = true;
            runner.race(resources, resources::send, () -> {
                assertThatIllegalStateException().isThrownBy(arena::close);
                source.close();
                arena.close();
            });
        }
    }

    /** Closing the arena overwrites the bytes, as their next owner would. */
    static void inlineAgainstArena(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            MemorySegment bytes = runner.memory.asSlice(RaceResources.MEMORY_BYTES - RaceResources.BYTES);
            Arena arena = Arena.ofShared();
            inline(runner, resources, bytes.reinterpret(arena, _ -> bytes.fill((byte) -1)), arena);
        }
    }

    /** Closing the region unmaps the bytes. */
    static void inlineAgainstRegion(RaceRunner runner) throws Exception {
        try (RaceResources resources = new RaceResources(runner).reliable()) {
            MemoryRegion source = resources.pd.allocate(RaceResources.BYTES);
            inline(runner, resources, source.segment(), source);
        }
    }

    private static void inline(RaceRunner runner, RaceResources resources, MemorySegment source, AutoCloseable owner)
            throws Exception {
        resources.request.inline(source.fill(RaceResources.INLINE_BYTE));
        runner.race(resources, resources::send, resources::send, IllegalStateException.class, owner::close);
        // The refused post must have left the queue usable.
        resources.request.from(resources.region, 0, 0);
        resources.send();
        resources.requireNoFreedByteArrived();
    }
}
