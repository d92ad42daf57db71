package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.RDMA_PS_TCP;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.os.SocketAddresses;
import io.github.verbs4j.testing.BackgroundTask;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

/** The device's tables are keyed by handles, keys, addresses and descriptors, all of which are reused. */
class TeardownTest {
    private static final class Fragile extends SoftObject {
        Fragile(SoftObject parent) {
            super(parent.device, Long.BYTES);
            use(parent);
        }

        @Override
        protected void release() {
            throw new ErrnoException(Errno.EIO);
        }
    }

    @Test
    void aFailedReleaseFreesTheParentAndARepeatedDestroyFreesNothingMore() {
        DeviceState device = new DeviceState(false, 8);
        synchronized (ObjectTable.LOCK) {
            Fragile first = new Fragile(device.ibvDevice);
            Fragile second = new Fragile(device.ibvDevice);
            first.destroy();
            first.destroy();
            assertThat(ObjectTable.withAddress(first.address)).isNull();
            assertThat(device.ibvDevice.isBusy()).isTrue();
            second.destroy();
            device.close();
            assertThat(device.inventory().values()).containsOnly(0);
        }
    }

    @Test
    void anObjectThatWasNeverHandedOutKeepsNothing() {
        DeviceState device = new DeviceState(false, 8);
        synchronized (ObjectTable.LOCK) {
            SoftPd domain = new SoftPd(device.cmContext());
            int[] key = new int[1];
            assertThatExceptionOfType(OutOfMemoryError.class)
                    .isThrownBy(() -> SoftObject.make(() -> {
                        key[0] = SoftMr.withoutMemory(domain).key;
                        throw new OutOfMemoryError();
                    }));
            assertThat(SoftMr.withKey(key[0])).isNull();
            domain.destroy();
            device.close();
            assertThat(device.inventory().values()).containsOnly(0);
        }
    }

    @Test
    void aStaleKeyDoesNotWithdrawTheNextOwnerOfItsSlot() {
        DeviceState device = new DeviceState(false, 8);
        synchronized (ObjectTable.LOCK) {
            SoftObject former = device.cmContext();
            int key = KeyTable.issue(device.ibvDevice);
            KeyTable.withdraw(key, former);
            assertThat(KeyTable.candidate(key)).isSameAs(device.ibvDevice);
            KeyTable.withdraw(key, device.ibvDevice);
            assertThat(KeyTable.candidate(key)).isNull();
            device.close();
        }
    }

    @Test
    void aRepeatedCloseSparesTheNextOwnerOfTheDescriptor() {
        synchronized (ObjectTable.LOCK) {
            EventQueue<String> first = new EventQueue<>();
            first.close();
            EventQueue<String> second = new EventQueue<>();
            first.close();
            second.add("event");
            assertThat(second.poll()).isEqualTo("event");
            second.close();
        }
    }

    @Test
    void aClosedQueueNeverSignalsTheNextOwnerOfItsDescriptor() {
        synchronized (ObjectTable.LOCK) {
            EventQueue<String> first = new EventQueue<>();
            first.add("unread");
            first.close();
            EventQueue<String> second = new EventQueue<>();
            second.add("event");

            assertThat(first.poll()).isNull();
            first.add("late");
            assertThat(first.discard(_ -> true)).isEmpty();

            MemorySegment counter = Arena.ofAuto().allocate(JAVA_LONG);
            Os.LIBC.read(second.fd, counter, Long.BYTES);
            assertThat(counter.get(JAVA_LONG, 0)).isOne();
            second.close();
        }
    }

    /** Such an event would outlive its id, and name whatever gets the address next. */
    @Test
    void anIdThatWaitsToBeDestroyedGetsNoMoreEvents() throws Exception {
        SoftwareBackend backend = new SoftwareBackend(false, 8);
        Librdmacm cm = backend.cm(failure -> failure);
        Arena arena = Arena.ofAuto();
        MemorySegment result = arena.allocate(ADDRESS);
        MemorySegment address = arena.allocate(128, Long.BYTES);
        SocketAddresses.write(address, new InetSocketAddress(InetAddress.getLoopbackAddress(), 1));
        MemorySegment channel = cm.createEventChannel();
        cm.createId(channel, result, MemorySegment.NULL, RDMA_PS_TCP());
        MemorySegment id = result.get(ADDRESS, 0);
        cm.resolveAddr(id, MemorySegment.NULL, address, 1);
        assertThat(cm.getCmEvent(channel, result)).isTrue();
        BackgroundTask<Boolean> destroying =
                BackgroundTask.run(() -> cm.destroyId(id)).awaitBlocked();

        backend.faults().removeDevice();
        cm.ackCmEvent(result.get(ADDRESS, 0));
        destroying.join();

        assertThat(cm.getCmEvent(channel, result)).isFalse();
        cm.destroyEventChannel(channel);
        backend.close();
    }
}
