package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.binding.FaultInjector;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.Require;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongConsumer;

/**
 * Makes a software fabric fail, so that a test can see how a program copes. It affects one fabric, so a peer on
 * another sees only what would reach it over a network.
 *
 * {@snippet :
 * fabric.faults().failCall("ibv_reg_mr", 2, "ENOMEM");
 * }
 *
 * <p>Thread-safe. It has nothing to close, and lasts as long as its fabric.
 */
public final class Faults {
    private static final Set<AsyncEventType> FAIL_A_QUEUE_PAIR =
            EnumSet.of(AsyncEventType.QP_FATAL, AsyncEventType.QP_REQUEST_ERROR, AsyncEventType.QP_ACCESS_ERROR);

    private final Fabric fabric;
    private final FaultInjector injector;

    Faults(Fabric fabric, FaultInjector injector) {
        this.fabric = fabric;
        this.injector = injector;
    }

    /**
     * Has one later call of a C function fail and do nothing. Calls that verbs4j makes by itself count too.
     *
     * @param function a name as Javadoc and {@link VerbsException#call()} give it, such as {@code ibv_create_qp}
     * @param nth which call from now fails, where 1 is the next
     * @param errno a name such as {@code ENOMEM}
     * @throws IllegalArgumentException if no such function can fail, or the errno is unknown
     */
    public void failCall(String function, int nth, String errno) {
        Call call = failable(function);
        Errno cause = errnoNamed(errno);
        Require.range("nth", nth, 1, Integer.MAX_VALUE);
        run(() -> injector.failCall(call, nth, cause));
    }

    private static Call failable(String function) {
        Map<String, Call> calls = new TreeMap<>();
        // Of two calls with one name, the later is the one that a current library serves.
        for (Call call : Call.values()) {
            if (call.canFail() && call.home() != Home.LIBC) {
                calls.put(call.functionName(), call);
            }
        }
        calls.put("ibv_reg_mr", Call.IBV_REG_MR_IOVA2);
        calls.put("ibv_reg_mr_iova", Call.IBV_REG_MR_IOVA2);
        Call call = calls.get(function);
        if (call == null) {
            throw new IllegalArgumentException(
                    "\"" + function + "\" is not a function that can fail; use one of " + calls.keySet());
        }
        return call;
    }

    private static Errno errnoNamed(String name) {
        Set<Errno> known = EnumSet.complementOf(EnumSet.of(Errno.UNKNOWN));
        return known.stream()
                .filter(errno -> errno.name().equals(name))
                .findFirst()
                .orElseThrow(
                        () -> new IllegalArgumentException("errno is \"" + name + "\", but must be one of " + known));
    }

    /** Returns the functions whose planned failure has not happened yet, so that a test can check that it did. */
    public List<String> pendingCalls() {
        return injector.pendingCalls().stream().map(Call::functionName).toList();
    }

    /** Forgets the planned failures that have not happened yet. */
    public void clearCalls() {
        injector.clearCalls();
    }

    /**
     * Fails a queue pair with {@link AsyncEventType#QP_FATAL}, which flushes its requests. If the connection manager
     * connected it, both ends are disconnected; otherwise its peer finds out when a request runs out of retries.
     * An empty poll throws once every queue pair of its completion queue has failed in this way.
     */
    public void dropConnection(QueuePair queuePair) {
        runOn(queuePair.node, queuePair, injector::dropConnection);
    }

    /**
     * Fails a queue pair with an event, which flushes its requests. If the connection manager connected it, the
     * connection ends as it does when a card reports that event. It does nothing to a queue pair that has failed already.
     *
     * @param event {@link AsyncEventType#QP_FATAL}, {@link AsyncEventType#QP_REQUEST_ERROR} or
     *     {@link AsyncEventType#QP_ACCESS_ERROR}
     */
    public void failQueuePair(QueuePair queuePair, AsyncEventType event) {
        if (!FAIL_A_QUEUE_PAIR.contains(requireNonNull(event))) {
            throw new IllegalArgumentException("event is " + event + ", but must be one of " + FAIL_A_QUEUE_PAIR);
        }
        runOn(queuePair.node, queuePair, address -> injector.failQueuePair(address, event.code));
    }

    /**
     * Ruins a shared receive queue, with {@link AsyncEventType#SRQ_ERROR}. Its queue pairs fail with
     * {@link AsyncEventType#QP_FATAL}, those of XRC at their next message for it. Its receives never complete.
     */
    public void failSharedReceiveQueue(SharedReceiveQueue queue) {
        runOn(queue.node, queue, injector::failSharedReceiveQueue);
    }

    /**
     * Cuts a port off, with {@link AsyncEventType#PORT_ERROR}. Reliable requests through it retry and then fail, others
     * are lost, and on port 1 no new connection can be made. As on a card, idle connections notice nothing.
     */
    public void takePortDown(int port) {
        setPortActive(port, false);
    }

    /** Undoes {@link #takePortDown}, with {@link AsyncEventType#PORT_ACTIVE}. */
    public void bringPortUp(int port) {
        setPortActive(port, true);
    }

    private void setPortActive(int port, boolean active) {
        Require.range("port", port, 1, injector.portCount());
        run(() -> injector.setPortActive(port, active));
    }

    /**
     * Removes the device for good, with {@link AsyncEventType#DEVICE_FATAL} and an event for each id on it. Requests are
     * flushed and peers disconnected. Polls give what was flushed, and then throw. Closing still works, and nothing
     * new can be made.
     */
    public void removeDevice() {
        run(injector::removeDevice);
    }

    /**
     * Ruins a completion queue, with {@link AsyncEventType#CQ_ERROR}. Polls give what it holds, and then throw. A queue
     * pair fails with {@link AsyncEventType#QP_FATAL} when it next has a completion for the queue.
     */
    public void overrun(CompletionQueue queue) {
        runOn(queue.node, queue, injector::overrun);
    }

    private void run(Runnable fault) {
        fabric.node.useForChange(fabric).run(fault);
    }

    private void runOn(DeviceNode target, Object handle, LongConsumer fault) {
        if (target.fabric != fabric.node) {
            throw new IllegalArgumentException(target + " belongs to another fabric; use that fabric's faults()");
        }
        target.useForChange(handle).run(() -> fault.accept(target.address()));
    }

    @Override
    public String toString() {
        return "Faults[of " + fabric.node + ", pending " + pendingCalls() + "]";
    }
}
