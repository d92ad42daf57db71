package io.github.verbs4j.cm;

import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.abi.ibv_device;
import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.abi.rdma_cm_id;
import io.github.verbs4j.internal.jfr.FlightEvents;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Tells Flight Recorder of an id's connection. The caller holds the id's lock. */
final class IdFlightEvents {
    private IdFlightEvents() {}

    static void connect(CmIdNode id, @Nullable Object failure) {
        if (FlightEvents.mayBeRecording()) {
            FlightEvents.connect(id.binding().local(), id.binding().peer(), device(id), queuePair(id), failure);
        }
    }

    static void disconnect(CmIdNode id, ConnectionEnd end) {
        if (FlightEvents.mayBeRecording()) {
            FlightEvents.disconnect(
                    id.binding().local(), id.binding().peer(), device(id), queuePair(id), end.reason(), end.detail);
        }
    }

    private static @Nullable String device(CmIdNode id) {
        return id.context() == 0
                ? null
                : ibv_device
                        .name(ibv_context.device(rdma_cm_id.verbs(id.struct())))
                        .getString(0);
    }

    private static int queuePair(CmIdNode id) {
        MemorySegment queuePair = rdma_cm_id.qp(id.struct());
        return queuePair.address() == 0 ? 0 : ibv_qp.qp_num(queuePair);
    }
}
