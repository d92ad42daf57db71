package io.github.verbs4j.internal.mlx5;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_REM_ABORT_ERR;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.abi.ibv_wc;
import io.github.verbs4j.internal.lifetime.QueueGuard;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Entries that a card can write and the model never does, made by hand. */
class CompletionRingTest extends FabricTest {
    private static final ValueLayout.OfInt CARD_INT = JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN);
    private static final ValueLayout.OfLong CARD_LONG = JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);
    private static final int QP = 0x4791;
    private static final int ENTRIES = 8;
    private static final int RECEIVED = 2;
    private static final int STRIDE = 32;

    private final Arena arena = Arena.ofAuto();
    private final MemorySegment entries = arena.allocate(ENTRIES * 64, 64).fill((byte) 0xF0);
    private final MemorySegment receives = arena.allocate(4 * STRIDE, 64);
    private final MemorySegment records = arena.allocate(16, 8);
    private final MemorySegment found = ibv_wc.allocateArray(4, arena);
    private final CompletionRing ring = new CompletionRing(entries.address(), ENTRIES, 64, records.address(), 0, 1);
    private SharedReceiveRing shared;
    private int written;

    /** A shared queue of four entries, of which libmlx5 has posted all three that it can. */
    @BeforeEach
    void addQueuePair() {
        for (int i = 0; i < 3; i++) {
            receives.set(CARD_INT, (long) i * STRIDE, i + 1);
            receives.set(CARD_LONG, (long) i * STRIDE + 24, 0xA0 + i);
        }
        QueueGuard guard = new QueueGuard(VerbsAccess.INSTANCE.node(fabric), false);
        shared = new SharedReceiveRing(
                receives.address(), STRIDE, records.address() + 8, 3, new long[] {10, 11, 12}, guard);
        ring.add(new QueuePairRings(QP, null, shared));
    }

    private void write(int queuePair, int counter, int syndromes, int kind, int format) {
        MemorySegment entry = entries.asSlice(64L * written++, 64).fill((byte) 0);
        entry.set(CARD_INT, 52, syndromes);
        entry.set(CARD_INT, 56, queuePair);
        entry.set(CARD_INT, 60, counter << 16);
        entry.set(JAVA_BYTE, 63, (byte) (kind << 4 | format));
    }

    private List<Long> poll() {
        List<Long> ids = new ArrayList<>();
        int count = ring.poll(4, found.address());
        for (int i = 0; i < count; i++) {
            ids.add(ibv_wc.wr_id(ibv_wc.asSlice(found, i)));
        }
        assertThat(count).isNotNegative();
        return ids;
    }

    @Test
    void aReceiveThatMetAPageFaultIsPostedAgainAndNeverShown() {
        write(QP, 0, 0x9322, Completions.RECEIVE_FAILED, 0);
        write(QP, 1, 0, RECEIVED, 0);
        assertThat(poll()).containsExactly(11L);
        assertThat(records.get(CARD_INT, 0)).isEqualTo(2);
        assertThat(records.get(CARD_INT, 8)).as("receives posted").isEqualTo(4);
        assertThat(receives.get(CARD_LONG, 3 * STRIDE + 24))
                .as("the address in the next entry")
                .isEqualTo(0xA0);

        write(QP, 3, 0, RECEIVED, 0);
        assertThat(poll()).containsExactly(10L);
    }

    @Test
    void anAbortThatIsNoPageFaultIsShown() {
        write(QP, 2, 0x8822, Completions.RECEIVE_FAILED, 0);
        assertThat(poll()).containsExactly(12L);
        assertThat(ibv_wc.status(found)).isEqualTo(IBV_WC_REM_ABORT_ERR());
        assertThat(ibv_wc.vendor_err(found)).isEqualTo(0x88);
    }

    @Test
    void anEntryThatCannotBeReadFailsOnePollAndLosesNoOther() {
        write(QP, 0, 0, RECEIVED, 0);
        write(QP + 1, 0, 0, RECEIVED, 0);
        write(QP, 1, 0, RECEIVED, 4);
        write(QP, 1, 0, Completions.SENT, 0);
        write(QP, 1, 0, 5, 0);
        write(QP, 0xFFFE, 0, RECEIVED, 0);

        assertThat(poll()).containsExactly(10L);
        for (int i = 0; i < 4; i++) {
            assertThat(ring.poll(4, found.address())).isEqualTo(-Errno.EIO.code());
        }
        assertThat(poll()).containsExactly(12L);
    }

    @Test
    void aReusedNumberGetsNoneOfTheFormerQueuePairsCompletions() {
        QueuePairRings former = new QueuePairRings(QP + 8, null, shared);
        ring.add(former);
        write(QP + 8, 0, 0, RECEIVED, 0);
        ring.add(new QueuePairRings(QP + 8, null, shared));
        write(QP + 8, 1, 0, RECEIVED, 0);
        ring.remove(former);

        assertThat(poll()).containsExactly(11L);
    }
}
