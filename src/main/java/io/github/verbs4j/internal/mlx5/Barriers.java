package io.github.verbs4j.internal.mlx5;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.internal.os.Memory;
import java.lang.invoke.VarHandle;

/**
 * Every access of the direct path whose order matters to the card. They are right for HotSpot on x86-64 alone: there a
 * full fence is a locked instruction, which also orders write-combining stores. No model can show that one is missing.
 */
final class Barriers {
    private static final VarHandle INT = JAVA_INT.varHandle();
    private static final VarHandle LONG = JAVA_LONG.varHandle();

    private Barriers() {}

    /** Stores a counter in a record that has no doorbell. The release keeps the entries that it counts from passing it. */
    static void publish(long record, int counter) {
        INT.setRelease(Memory.ALL, record & Memory.IN_BOUNDS & -Integer.BYTES, Integer.reverseBytes(counter));
    }

    /**
     * Stores a counter in a record, and then a doorbell, whose bytes are in the card's order already. That is one aligned
     * store, which cannot be torn.
     */
    static void ring(long record, int counter, long register, long doorbell) {
        // The page is write-combining, so the doorbell could pass the record and the entries that the card is about to
        // read.
        // An exchange is a full fence too. A fence alone would not do: C2 deletes one that is soon followed by another.
        int _ = (int)
                INT.getAndSet(Memory.ALL, record & Memory.IN_BOUNDS & -Integer.BYTES, Integer.reverseBytes(counter));
        LONG.setOpaque(Memory.ALL, register & Memory.IN_BOUNDS & -Long.BYTES, doorbell);
        // The doorbell could also linger in the processor's buffer, or be passed by the next one from another core.
        VarHandle.fullFence();
    }

    /** Loads the last 8 bytes of a completion, which say who owns it. The acquire keeps its other fields from being read earlier. */
    static long ownership(long address) {
        return Long.reverseBytes((long) LONG.getAcquire(Memory.ALL, address & Memory.IN_BOUNDS & -Long.BYTES));
    }
}
