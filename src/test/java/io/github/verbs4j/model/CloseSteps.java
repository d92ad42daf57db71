package io.github.verbs4j.model;

import static io.github.verbs4j.model.ExpectedErrors.ifClosed;
import static io.github.verbs4j.model.ResourceType.AH;
import static io.github.verbs4j.model.ResourceType.CHANNEL;
import static io.github.verbs4j.model.ResourceType.CM_ID;
import static io.github.verbs4j.model.ResourceType.CONTEXT;
import static io.github.verbs4j.model.ResourceType.CQ;
import static io.github.verbs4j.model.ResourceType.EVENT_CHANNEL;
import static io.github.verbs4j.model.ResourceType.MR;
import static io.github.verbs4j.model.ResourceType.MW;
import static io.github.verbs4j.model.ResourceType.PD;
import static io.github.verbs4j.model.ResourceType.QP;
import static io.github.verbs4j.model.ResourceType.SRQ;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.time.Duration;
import java.util.List;

/** The steps that stop queue pairs, close resources, drop handles, and call resources that may be closed. */
final class CloseSteps {
    private final SequenceState state;

    CloseSteps(SequenceState state) {
        this.state = state;
    }

    /** Half of the time it picks a kind first, so that resources of rare kinds are chosen too. */
    private ModelResource anyHeld(boolean openOnly) {
        List<ModelResource> held = state.held(each -> !each.equals(state.shared) && (each.open || !openOnly));
        ResourceType kind =
                state.anyOf(held.stream().map(each -> each.kind).distinct().toList());
        boolean ofKind = state.oneIn(2);
        return state.anyOf(
                held.stream().filter(each -> !ofKind || each.kind == kind).toList());
    }

    void close() {
        close(anyHeld(!state.oneIn(8)));
    }

    void close(ModelResource chosen) {
        if (chosen != null) {
            state.attempt(
                    "close " + chosen,
                    ifClosed(),
                    () -> chosen.as(AutoCloseable.class).close());
            state.lifetimes.close(chosen);
        }
    }

    /**
     * Drops a few handles. Sometimes it also drops the handles that refer to them, which would otherwise keep them
     * reachable.
     */
    void drop() {
        for (int count = state.random.nextInt(1, 4); count > 0; count--) {
            ModelResource chosen = anyHeld(false);
            if (chosen != null) {
                drop(chosen, state.oneIn(2));
            }
        }
    }

    private void drop(ModelResource resource, boolean withKeepers) {
        state.transcript.add("drop " + resource);
        resource.drop();
        if (withKeepers) {
            state.held(each -> each.keeps.contains(resource)).forEach(each -> drop(each, true));
        }
    }

    /**
     * Closes every queue. Dropped regions, windows and address handles must then be released, even if their domain
     * stays open.
     */
    void closeQueues() {
        state.held(each -> each.kind == QP || each.kind == SRQ).forEach(this::close);
    }

    void dropAll() {
        state.held(each -> !each.equals(state.shared)).forEach(each -> drop(each, false));
    }

    void closeFabric() {
        state.attempt("close the fabric", ifClosed(), state.fabric::close);
        state.lifetimes.all().forEach(state.lifetimes::close);
    }

    void stop() {
        if (!(state.anyOf(state.held(each -> each.kind == QP)) instanceof ModelQueuePair pair)) {
            return;
        }
        if (pair.isManaged()) {
            ModelResource id = pair.parent(CM_ID);
            if (state.attempt(
                    "disconnect " + id, ifClosed(id), () -> id.as(CmId.class).disconnect())) {
                pair.stop();
                pair.peer.stop();
            }
        } else if (pair.state != QueuePairState.RESET && state.oneIn(2)) {
            if (state.attempt("drain " + pair, ifClosed(pair), () -> pair.real().drain(Duration.ZERO))) {
                pair.stop();
            }
        } else if (state.lifetimes.dependents(pair).isEmpty()
                && state.attempt(
                        "reset " + pair, ifClosed(pair), () -> pair.real().reset())) {
            pair.reset();
        }
    }

    /** A call that changes nothing. */
    void use() {
        ModelResource chosen = anyHeld(false);
        if (chosen == null) {
            return;
        }
        boolean unbound = chosen instanceof ModelWindow window && window.grant == null;
        boolean started = chosen instanceof ModelQueuePair pair && pair.state != QueuePairState.RESET;
        state.attempt("use " + chosen, ifClosed(chosen).badState(chosen.open && (unbound || started)), () -> {
            switch (chosen.kind) {
                case CONTEXT -> chosen.as(Context.class).port(1);
                case PD -> chosen.as(ProtectionDomain.class).allocate(1).close();
                case MR -> chosen.as(MemoryRegion.class).segment();
                case MW -> chosen.as(MemoryWindow.class).remote();
                case CHANNEL -> chosen.as(CompletionChannel.class).poll();
                case CQ -> {
                    CompletionQueue queue = chosen.as(CompletionQueue.class);
                    if (CompletionQueues.DIRECT) {
                        queue.unsafeNativeHandle();
                    } else {
                        queue.resize(1024);
                    }
                }
                case SRQ -> chosen.as(SharedReceiveQueue.class).limit();
                case AH -> {
                    // Its one call that checks also names it.
                    chosen.named = true;
                    chosen.as(AddressHandle.class).unsafeNativeHandle();
                }
                case QP -> {
                    if (started) {
                        chosen.as(QueuePair.class).connect(state.someEndpoint);
                    } else {
                        chosen.as(QueuePair.class).endpoint();
                    }
                }
                case EVENT_CHANNEL -> chosen.as(EventChannel.class).poll();
                case CM_ID -> chosen.as(CmId.class).unsafeNativeHandle();
            }
        });
    }
}
