package io.github.verbs4j.internal.binding;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import java.util.List;

/** What a fabric that can be made to fail offers. Objects are given by address, and must be in use. */
public interface FaultInjector {
    void failCall(Call call, int nth, Errno errno);

    /** The calls that are still to fail, once for each fault. */
    List<Call> pendingCalls();

    void clearCalls();

    void dropConnection(long queuePair);

    /** {@code event} is an {@code ibv_event_type}. */
    void failQueuePair(long queuePair, int event);

    void failSharedReceiveQueue(long queue);

    int portCount();

    void setPortActive(int port, boolean active);

    void removeDevice();

    void overrun(long completionQueue);
}
