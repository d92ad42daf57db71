package io.github.verbs4j.model;

import static io.github.verbs4j.model.ResourceType.AH;
import static io.github.verbs4j.model.ResourceType.CHANNEL;
import static io.github.verbs4j.model.ResourceType.CM_ID;
import static io.github.verbs4j.model.ResourceType.CQ;
import static io.github.verbs4j.model.ResourceType.MR;
import static io.github.verbs4j.model.ResourceType.MW;
import static io.github.verbs4j.model.ResourceType.PD;
import static io.github.verbs4j.model.ResourceType.QP;
import static io.github.verbs4j.model.ResourceType.SRQ;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Deviation;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** Compares the real fabric with the model after each step, waiting for effects that arrive later. */
final class ModelChecker {
    private static final List<ResourceType> COUNTED_BY_KERNEL = List.of(PD, MR, CQ, SRQ, QP, CM_ID);
    /** libmlx5 makes InfiniBand's address handles by itself. */
    private static final List<ResourceType> COUNTED_BY_MODEL = List.of(PD, MR, MW, CQ, SRQ, QP);

    private static final List<ResourceType> COUNTED_BY_SOFTWARE = List.of(PD, MR, MW, CQ, SRQ, AH, QP, CM_ID);

    private final SequenceState state;
    private final LifetimeRules lifetimes;
    private final boolean kernel;
    /** librdmacm has a domain of its own. */
    private final int foreignDomains;

    private final Set<ModelResource> seenClosed = new HashSet<>();

    ModelChecker(SequenceState state, boolean kernel) {
        this.state = state;
        this.kernel = kernel;
        lifetimes = state.lifetimes;
        foreignDomains = TestFabric.countObjects(state.fabric, "pd");
    }

    void settle() throws InterruptedException {
        List<ModelResource> lost = lifetimes.findNewlyUnreachable();
        if (!lost.isEmpty()) {
            Await.collectGarbageUntil(
                    "the handles of " + lost + " are gone", () -> lost.stream().allMatch(ModelResource::isHandleGone));
        }
        lifetimes.collect();
        if (state.connectionIsFailing) {
            state.connectionIsFailing = false;
            checkNotifications();
            checkCompletions();
        }
        checkClosed();
        checkNotifications();
        checkCompletions();
        checkStates();
        checkOpen();
        lifetimes.all(ModelRegion.class).forEach(ModelRegion::checkBytes);
    }

    private void checkClosed() {
        for (ModelResource resource : lifetimes.all()) {
            if (!resource.open && !seenClosed.contains(resource)) {
                if (resource.reachable) {
                    assertThat(resource.node.isOpen())
                            .as("%s is open", resource)
                            .isFalse();
                } else {
                    Await.waitUntil(resource + " is released", () -> !resource.node.isOpen());
                    state.outcomes.add("released " + resource.kind);
                }
            }
        }
        for (ModelResource resource : lifetimes.all()) {
            if (!resource.open && seenClosed.add(resource)) {
                // It is closed already, so this only waits for the thread that is destroying it.
                resource.node.close();
            }
        }
    }

    private void checkOpen() {
        for (ModelResource resource : lifetimes.all()) {
            if (resource.open && !resource.node.isOpen()) {
                throw new AssertionError(resource + " was closed, but should be open");
            }
            if (resource.open && !resource.reachable) {
                state.outcomes.add("held back " + resource.kind);
            }
        }
    }

    /** Other queues may notify too, because a blocking poll arms its queue. */
    private void checkNotifications() throws InterruptedException {
        while (!state.armed.isEmpty()) {
            ModelResource cq = state.armed.getLast();
            CompletionQueue notifier = cq.parent(CHANNEL)
                    .as(CompletionChannel.class)
                    .poll(FabricTest.TEST_TIMEOUT)
                    .orElseThrow(() -> new AssertionError(cq + " never notified its channel"));
            if (notifier.equals(cq.as(CompletionQueue.class))) {
                state.armed.removeLast();
                state.outcomes.add("notification");
            }
        }
    }

    private void checkCompletions() throws InterruptedException {
        for (ModelResource cq : lifetimes.all()) {
            if (cq.kind != CQ || !cq.open || !cq.reachable) {
                continue;
            }
            IdentityHashMap<Deque<ModelQueuePair.Due>, ModelQueuePair> queues = new IdentityHashMap<>();
            for (ModelQueuePair pair : lifetimes.all(ModelQueuePair.class)) {
                if (pair.sendCq.equals(cq)) {
                    queues.put(pair.sendsDue, pair);
                }
                if (pair.receiveCq.equals(cq)) {
                    queues.put(pair.receivesDue, pair);
                }
            }
            CompletionQueue real = cq.as(CompletionQueue.class);
            // A closed queue pair's flushes may come or not.
            while (queues.entrySet().stream()
                    .anyMatch(each -> each.getValue().open && !each.getKey().isEmpty())) {
                match(
                        real.poll(FabricTest.TEST_TIMEOUT)
                                .orElseThrow(() -> new AssertionError(cq + " still owes " + queues.keySet())),
                        cq,
                        queues);
            }
            for (var extra = real.poll(); extra.isPresent(); extra = real.poll()) {
                match(extra.get(), cq, queues);
            }
        }
    }

    private void match(
            Completion actual, ModelResource cq, IdentityHashMap<Deque<ModelQueuePair.Due>, ModelQueuePair> queues) {
        Deque<ModelQueuePair.Due> queue = queues.keySet().stream()
                .filter(each -> !each.isEmpty() && each.peek().id() == actual.id())
                .findFirst()
                .orElseThrow(() -> new AssertionError(cq + " gave " + actual + ", but owed only " + queues.keySet()));
        ModelQueuePair.Due due = queue.remove();
        CompletionStatus status = kernel
                        && Deviation.RECEIVE_ERROR_STATUS.applies()
                        && actual.status() == CompletionStatus.LOCAL_QP_OPERATION_ERROR
                ? CompletionStatus.LOCAL_PROTECTION_ERROR
                : actual.status();
        ModelQueuePair.Due seen = !actual.isSuccess()
                ? ModelQueuePair.Due.failure(actual.id(), status)
                : new ModelQueuePair.Due(
                        actual.id(),
                        status,
                        actual.operation(),
                        due.length() < 0 ? -1 : (int) actual.length(),
                        actual.hasImmediate() ? actual.immediate() : null);
        assertThat(seen).isEqualTo(due);
        assertThat(actual.queuePairNumber()).as("the queue pair of %s", actual).isEqualTo(queues.get(queue).number);
        state.outcomes.add(actual.isSuccess() ? actual.operation().name() : status.name());
    }

    private void checkStates() {
        for (ModelQueuePair pair : lifetimes.all(ModelQueuePair.class)) {
            if (pair.open && pair.reachable && pair.state != pair.stateChecked) {
                Await.waitUntil(
                        pair + " is in the state " + pair.state,
                        () -> pair.real().state() == pair.state);
                pair.stateChecked = pair.state;
            }
        }
    }

    /**
     * Compares the device's own count of objects with the model. Asking the kernel is slow, so it is done less often
     * there.
     */
    void checkInventory() {
        List<ResourceType> counted = TestFabric.getObjectCounts(state.fabric).isPresent()
                ? COUNTED_BY_SOFTWARE
                : kernel ? COUNTED_BY_KERNEL : COUNTED_BY_MODEL;
        for (ResourceType kind : counted) {
            long expected = lifetimes.all().stream()
                    .filter(each -> each.open && each.kind == kind && !(kernel && each.unlisted))
                    .count();
            assertThat(TestFabric.countObjects(state.fabric, kind.label()) - (kind == PD ? foreignDomains : 0))
                    .as("native objects of the kind %s", kind)
                    .isEqualTo(expected);
        }
    }
}
