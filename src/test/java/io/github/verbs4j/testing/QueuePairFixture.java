package io.github.verbs4j.testing;

import static io.github.verbs4j.verbs.Access.REMOTE_ATOMIC;
import static io.github.verbs4j.verbs.Access.REMOTE_READ;
import static io.github.verbs4j.verbs.Access.REMOTE_WRITE;
import static io.github.verbs4j.verbs.Access.WINDOW_BIND;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AtomicScope;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.DeviceAttributes;
import io.github.verbs4j.verbs.DeviceCapability;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.Transport;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One endpoint of a transfer: a protection domain, a completion queue, a region with all supported access flags, and a
 * queue pair.
 */
public final class QueuePairFixture {
    public static final int REGION_BYTES = 64 << 10;

    public final ProtectionDomain pd;
    public final CompletionQueue cq;
    public final MemoryRegion memory;
    public QueuePair qp;

    /** On iWARP, memory of the peer that {@link #awaitPlacement} can read. */
    @Nullable
    RemoteRegion peerMemory;

    public QueuePairFixture(Context context) {
        this(context.allocatePd(), CompletionQueues.create(context, 512));
    }

    public QueuePairFixture(ProtectionDomain pd, CompletionQueue cq) {
        this(pd, cq, pd.allocate(REGION_BYTES, getSupportedAccessFlags(pd.context())));
    }

    private QueuePairFixture(ProtectionDomain pd, CompletionQueue cq, MemoryRegion memory) {
        this.pd = pd;
        this.cq = cq;
        this.memory = memory;
    }

    /** Some drivers reject an access flag that their device does not support. */
    private static Access[] getSupportedAccessFlags(Context context) {
        DeviceAttributes device = context.attributes();
        Set<Access> accessFlags = EnumSet.of(REMOTE_WRITE, REMOTE_READ);
        // EFA supports only the RDMA operations that it reports for SRD.
        if (context.device().transport() == Transport.UNSPECIFIED) {
            accessFlags.add(Access.LOCAL_WRITE);
            accessFlags.removeIf(flag -> flag != Access.LOCAL_WRITE
                    && !device.capabilities()
                            .contains(flag == REMOTE_READ ? DeviceCapability.SRD_READ : DeviceCapability.SRD_WRITE));
        }
        if (device.atomicScope() != AtomicScope.NONE) {
            accessFlags.add(REMOTE_ATOMIC);
        }
        if (device.maxWindows() > 0) {
            accessFlags.add(WINDOW_BIND);
        }
        return accessFlags.toArray(Access[]::new);
    }

    /** Creates the queue pair in the RESET state. */
    public QueuePairFixture createQueuePair(QueuePairSpec.Builder spec) {
        qp = pd.createQueuePair(spec.completionQueue(cq).build());
        return this;
    }

    public void connectTo(QueuePairFixture peer) {
        qp.connect(peer.qp.endpoint());
        peer.qp.connect(qp.endpoint());
    }

    /**
     * Creates an RC queue pair whose writes and reads target this fixture's protection domain. It is connected to
     * itself, or on iWARP to a second queue pair. The context must come from {@link PairFixture#getLoopbackContext}.
     */
    public QueuePairFixture createLoopback(QueuePairSpec.Builder spec) {
        Capability.RC.assume();
        if (Capability.MANUAL_CONNECTION.isPresent()) {
            createQueuePair(spec).qp.connect(qp.endpoint());
        } else {
            PairFixture.connect(this, spec, new QueuePairFixture(pd, cq, memory), spec);
        }
        return this;
    }

    /** Waits for the next completion, whether it succeeded or failed. */
    public Completion takeCompletion() throws InterruptedException {
        return cq.poll(FabricTest.TEST_TIMEOUT)
                .orElseThrow(() -> new AssertionError("no completion on " + qp + " within the timeout of "
                        + FabricTest.TEST_TIMEOUT.toSeconds() + " s"));
    }

    /** Posts a request and returns its completion, whether it succeeded or failed. */
    public Completion postAndWait(SendRequest request) throws InterruptedException {
        qp.post(request);
        return takeCompletion();
    }

    /** Posts a write that must succeed, and returns once its bytes are in the peer's memory. */
    public Completion writeAndWait(SendRequest request) throws InterruptedException {
        Completion completion = postAndWait(request).orThrow();
        awaitPlacement();
        return completion;
    }

    /**
     * On iWARP a write completes as soon as TCP has accepted its data. A subsequent read completes only after the write
     * has been placed, so this posts a read of the last byte of the peer's region into the last byte of
     * {@link #memory}.
     */
    public void awaitPlacement() throws InterruptedException {
        if (peerMemory != null) {
            postAndWait(new SendRequest().read(peerMemory, REGION_BYTES - 1).into(memory, REGION_BYTES - 1, 1))
                    .orThrow();
        }
    }

    /**
     * Posts a request that the peer must reject. On InfiniBand and RoCE it must complete with {@code expectedStatus}.
     * On iWARP it may have completed already, so the peer must terminate the connection.
     */
    public void assertRejected(SendRequest request, CompletionStatus expectedStatus) throws InterruptedException {
        if (Capability.IWARP.isPresent()) {
            assertDisconnects(request);
        } else {
            assertThat(postAndWait(request).status()).isEqualTo(expectedStatus);
        }
    }

    /** Posts a receive and then {@code request}, and asserts that a disconnect flushes the receive. */
    public void assertDisconnects(SendRequest request) throws InterruptedException {
        long receiveId = request.id() + 1;
        postReceive(receiveId, REGION_BYTES - 1, 1);
        qp.post(request);
        Completion first = takeCompletion();
        Completion flushedReceive = first.id() == receiveId ? first : takeCompletion();
        assertThat(flushedReceive.id()).isEqualTo(receiveId);
        assertThat(flushedReceive.status()).isEqualTo(CompletionStatus.FLUSHED);
    }

    public void postReceive(long id, long offset, long length) {
        qp.post(new ReceiveRequest().id(id).into(memory, offset, length));
    }

    /** Copies {@code text} to {@link #memory} at {@code offset}, and returns a request that sends it. */
    public SendRequest prepareSend(long offset, String text) {
        byte[] bytes = text.getBytes(UTF_8);
        MemorySegment.copy(bytes, 0, memory.segment(), JAVA_BYTE, offset, bytes.length);
        return new SendRequest().from(memory, offset, bytes.length);
    }

    public String readText(long offset, long length) {
        return readText(memory.segment().asSlice(offset, length));
    }

    public static String readText(MemorySegment bytes) {
        return new String(bytes.toArray(JAVA_BYTE), UTF_8);
    }

    public static MemorySegment encodeText(String text) {
        return MemorySegment.ofArray(text.getBytes(UTF_8));
    }
}
