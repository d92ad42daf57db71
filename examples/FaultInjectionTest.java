import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.lang.foreign.ValueLayout;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How to test your own RDMA code with JUnit: on the software fabric, with faults that a card will not give on demand. */
@SuppressWarnings("DefaultPackage")
class FaultInjectionTest {
    /** The code under test: appends numbers to a peer's memory. */
    static final class Journal {
        private final QueuePair qp;
        private final RemoteRegion replica;
        private final MemoryRegion staging;
        private long entries;

        Journal(QueuePair qp, RemoteRegion replica) {
            this.qp = qp;
            this.replica = replica;
            staging = qp.protectionDomain().allocate(Long.BYTES);
        }

        /** Returns whether the replica has the entry. One that failed uses no slot, and can be appended again. */
        boolean append(long entry) throws InterruptedException {
            staging.segment().set(ValueLayout.JAVA_LONG, 0, entry);
            qp.post(new SendRequest().write(replica, entries * Long.BYTES).from(staging));
            boolean stored =
                    qp.spec().sendCompletionQueue().orElseThrow().take().isSuccess();
            entries += stored ? 1 : 0;
            return stored;
        }
    }

    private final Fabric fabric = Fabric.software();
    private final ProtectionDomain pd = fabric.open().allocatePd();
    private final QueuePairSpec spec =
            QueuePairSpec.reliable().completionQueue(pd.context().createCq(16)).build();
    private final QueuePair here = pd.createQueuePair(spec);
    private final QueuePair there = pd.createQueuePair(spec);
    private final MemoryRegion replica = pd.allocate(3 * Long.BYTES, Access.REMOTE_WRITE);

    @BeforeEach
    void connect() {
        here.reset();
        there.reset();
        here.connect(there.endpoint());
        there.connect(here.endpoint());
    }

    @AfterEach
    void closeEverything() {
        fabric.close();
    }

    @Test
    void aDroppedConnectionLeavesNoGap() throws InterruptedException {
        Journal journal = new Journal(here, replica.remote());
        assertTrue(journal.append(11));

        fabric.faults().dropConnection(here);
        assertFalse(journal.append(22));

        connect();
        assertTrue(journal.append(33));
        assertArrayEquals(new long[] {11, 33, 0}, replica.segment().toArray(ValueLayout.JAVA_LONG));
    }

    @Test
    void runningOutOfLockedMemoryLeaksNothing() {
        int open = fabric.resources().size();
        fabric.faults().failCall("ibv_reg_mr", 1, "ENOMEM");

        VerbsException failure = assertThrows(VerbsException.class, () -> new Journal(here, replica.remote()));

        assertTrue(failure.getMessage().contains("ENOMEM"), failure.getMessage());
        assertEquals(open, fabric.resources().size());
    }
}
