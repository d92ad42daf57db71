package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_TCP;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.SoftwareBackend;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.HandshakeParams;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What a full heap can do to a handshake while one of its ids is destroyed. */
class AbandonedHandshakeTest {
    private final SoftwareBackend backend = new SoftwareBackend(false, 8);
    private final Librdmacm cm = backend.cm(failure -> failure);
    private final MemorySegment result = Arena.ofAuto().allocate(ADDRESS);
    private final MemorySegment channel = cm.createEventChannel();

    /** Finds the heap full the first time that it is told of a rejection. */
    private static final class StarvedPeer implements HandshakePeer {
        int rejections;

        @Override
        public void rejected(int reason, ByteBuffer data) {
            if (++rejections == 1) {
                throw new OutOfMemoryError();
            }
        }

        @Override
        public void accepted(HandshakeParams params, int portAddress) {}

        @Override
        public void established() {}

        @Override
        public void disconnected() {}
    }

    @AfterEach
    void closeDevice() {
        cm.destroyEventChannel(channel);
        backend.close();
        assertThat(backend.inventory().values()).containsOnly(0);
    }

    @Test
    void aDestroyThatIsRepeatedAfterAFullHeapStillTellsThePeer() {
        SoftId listener = newId();
        MemorySegment address = Arena.ofAuto().allocate(128, Long.BYTES);
        SocketAddresses.write(address, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        cm.bindAddr(listener.struct, address);
        StarvedPeer peer = new StarvedPeer();
        SoftId passive;
        synchronized (ObjectTable.LOCK) {
            HandshakeParams params = new HandshakeParams(0, 0, 0, 0, 0, 0, false, false, 0, 0, Frame.NO_BYTES);
            passive = SoftHandshake.request(listener, peer, requireNonNull(listener.local), null, 0, params);
        }
        assertThat(cm.getCmEvent(channel, result)).isTrue();
        cm.ackCmEvent(result.get(ADDRESS, 0));

        assertThatExceptionOfType(OutOfMemoryError.class).isThrownBy(() -> cm.destroyId(passive.struct));
        cm.destroyId(passive.struct);

        assertThat(peer.rejections).isEqualTo(2);
        cm.destroyId(listener.struct);
    }

    /** The event would name an id that is gone, and its channel may be gone too. */
    @Test
    void aDestroyedIdGetsNoEventFromAPeerThatStillKnowsIt() {
        SoftId id = newId();
        cm.destroyId(id.struct);

        synchronized (ObjectTable.LOCK) {
            id.handshake.rejected(SoftHandshake.REJECT_NO_RESOURCES, Frame.NO_BYTES);
            id.handshake.disconnected();
        }

        assertThat(cm.getCmEvent(channel, result)).isFalse();
    }

    private SoftId newId() {
        cm.createId(channel, result, MemorySegment.NULL, RDMA_PS_TCP());
        synchronized (ObjectTable.LOCK) {
            return ObjectTable.at(result.get(ADDRESS, 0), SoftId.class);
        }
    }
}
