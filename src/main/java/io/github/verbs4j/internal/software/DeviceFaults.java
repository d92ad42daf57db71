package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_DEVICE_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PORT_ACTIVE;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_PORT_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_ERR;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPS_RESET;

import io.github.verbs4j.internal.binding.FaultInjector;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.software.SoftPortCounters.Counter;
import io.github.verbs4j.internal.software.cm.SoftId;
import java.util.ArrayList;
import java.util.List;

/** The faults that a test has injected into one fabric's device. */
public final class DeviceFaults implements FaultInjector {
    private static final class Planned {
        final Call call;
        final Errno errno;
        int callsLeft;

        Planned(Call call, int nth, Errno errno) {
            this.call = call;
            this.errno = errno;
            callsLeft = nth;
        }
    }

    private final DeviceState device;
    private final List<Planned> planned = new ArrayList<>();
    private int portsDown;
    private boolean removed;

    DeviceFaults(DeviceState device) {
        this.device = device;
    }

    /** Whether packets enter and leave by a port. */
    public boolean isActive(Port port) {
        return !removed && (portsDown & (1 << port.number)) == 0;
    }

    /** Counts a call, and fails it if a fault was planned for it or the device has been removed. */
    void admit(Call call) {
        Errno due = null;
        for (int i = planned.size() - 1; i >= 0; i--) {
            Planned fault = planned.get(i);
            if (fault.call == call && --fault.callsLeft == 0) {
                due = planned.remove(i).errno;
            }
        }
        if (due != null) {
            throw new ErrnoException(due);
        }
        if (removed && !worksAfterRemoval(call)) {
            throw new ErrnoException(call.home() == Home.LIBRDMACM ? Errno.ENODEV : Errno.EIO);
        }
    }

    /** The calls that need no kernel, or that only release something. */
    private static boolean worksAfterRemoval(Call call) {
        return switch (call) {
            case IBV_GET_DEVICE_LIST,
                    IBV_CLOSE_DEVICE,
                    IBV_GET_ASYNC_EVENT,
                    IBV_GET_CQ_EVENT,
                    IBV_DEALLOC_PD,
                    IBV_DEREG_MR,
                    IBV_DEALLOC_MW,
                    IBV_DESTROY_COMP_CHANNEL,
                    IBV_DESTROY_CQ,
                    IBV_DESTROY_SRQ,
                    IBV_DESTROY_QP,
                    IBV_DESTROY_AH,
                    IBV_CLOSE_XRCD,
                    IBV_DETACH_MCAST,
                    IBV_POST_SEND,
                    IBV_POST_RECV,
                    IBV_POST_SRQ_RECV,
                    IBV_POLL_CQ,
                    IBV_REQ_NOTIFY_CQ,
                    IBV_WR_COMPLETE,
                    IBV_START_POLL,
                    IBV_NEXT_POLL,
                    RDMA_CREATE_EVENT_CHANNEL,
                    RDMA_GET_CM_EVENT,
                    RDMA_CREATE_ID,
                    RDMA_DESTROY_ID,
                    RDMA_MIGRATE_ID,
                    RDMA_LEAVE_MULTICAST -> true;
            default -> !call.canFail();
        };
    }

    @Override
    public void failCall(Call call, int nth, Errno errno) {
        synchronized (ObjectTable.LOCK) {
            planned.add(new Planned(call, nth, errno));
        }
    }

    @Override
    public List<Call> pendingCalls() {
        synchronized (ObjectTable.LOCK) {
            return planned.stream().map(fault -> fault.call).toList();
        }
    }

    @Override
    public void clearCalls() {
        synchronized (ObjectTable.LOCK) {
            planned.clear();
        }
    }

    @Override
    public void dropConnection(long queuePair) {
        synchronized (ObjectTable.LOCK) {
            SoftQp dropped = SoftQp.at(queuePair);
            dropped.raise(IBV_EVENT_QP_FATAL());
            dropped.moveTo(IBV_QPS_ERR());
            if (dropped.connectedBy instanceof SoftId id && id.state == SoftId.State.CONNECTED) {
                id.handshake.disconnect();
            }
        }
    }

    @Override
    public void failQueuePair(long queuePair, int event) {
        synchronized (ObjectTable.LOCK) {
            SoftQp.at(queuePair).fail(event);
        }
    }

    @Override
    public void failSharedReceiveQueue(long queue) {
        synchronized (ObjectTable.LOCK) {
            ObjectTable.at(queue, SoftSrq.class).fail();
        }
    }

    @Override
    public int portCount() {
        return Port.values().length;
    }

    @Override
    public void setPortActive(int port, boolean active) {
        synchronized (ObjectTable.LOCK) {
            if (!removed && isActive(Port.numbered(port)) != active) {
                portsDown ^= 1 << port;
                if (!active) {
                    device.counters(Port.numbered(port)).count(Counter.LINK_DOWNED);
                }
                raiseEverywhere(active ? IBV_EVENT_PORT_ACTIVE() : IBV_EVENT_PORT_ERR(), port);
            }
        }
    }

    @Override
    public void removeDevice() {
        synchronized (ObjectTable.LOCK) {
            if (removed) {
                return;
            }
            removed = true;
            Memory.putLong(device.ibvDevice.list(), 0);
            raiseEverywhere(IBV_EVENT_DEVICE_FATAL(), 0);
            for (SoftQp queuePair : device.objectsOf(SoftQp.class)) {
                if (queuePair.state != IBV_QPS_RESET()) {
                    queuePair.moveTo(IBV_QPS_ERR());
                }
            }
            // Both ends may be here, and each must hear of the removal before it hears from the other.
            List<SoftId> ids = device.objectsOf(SoftId.class).stream()
                    .filter(SoftId::hasDevice)
                    .toList();
            ids.forEach(SoftId::announceRemoval);
            ids.forEach(id -> SoftObject.attempt(id.handshake::abandon));
        }
    }

    private void raiseEverywhere(int event, int port) {
        for (SoftContext context : device.objectsOf(SoftContext.class)) {
            context.raiseForPort(event, port);
        }
    }

    @Override
    public void overrun(long completionQueue) {
        synchronized (ObjectTable.LOCK) {
            ObjectTable.at(completionQueue, SoftCq.class).overrunNow();
        }
    }
}
