package io.github.verbs4j.model;

import static io.github.verbs4j.model.ExpectedErrors.ifClosed;
import static io.github.verbs4j.model.ResourceType.AH;
import static io.github.verbs4j.model.ResourceType.CHANNEL;
import static io.github.verbs4j.model.ResourceType.MR;
import static io.github.verbs4j.model.ResourceType.MW;
import static io.github.verbs4j.model.ResourceType.QP;
import static io.github.verbs4j.model.ResourceType.SRQ;
import static io.github.verbs4j.verbs.Operation.READ;
import static io.github.verbs4j.verbs.Operation.SEND;
import static io.github.verbs4j.verbs.Operation.WRITE;

import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.WindowType;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The steps that post requests, and record the results that the specification requires. Each request finishes before
 * the next step begins.
 */
final class PostSteps {
    private static final int HEADER_BYTES = 40;
    private static final int MOST_RECEIVES = 8;

    private enum Verb {
        SEND(Operation.SEND),
        SEND_IMMEDIATE(Operation.SEND),
        WRITE_IMMEDIATE(Operation.WRITE),
        WRITE(Operation.WRITE),
        READ(Operation.READ),
        ADD(Operation.FETCH_AND_ADD),
        SWAP(Operation.COMPARE_AND_SWAP);

        final Operation operation;

        Verb(Operation operation) {
            this.operation = operation;
        }

        boolean isAtomic() {
            return this == ADD || this == SWAP;
        }

        boolean fetches() {
            return this == READ || isAtomic();
        }

        boolean usesReceive() {
            return operation == Operation.SEND || this == WRITE_IMMEDIATE;
        }

        boolean suits(QueuePairType type) {
            return type == QueuePairType.RC || operation == Operation.SEND || (type == QueuePairType.UC && !fetches());
        }
    }

    /** {@code grant} is null for a send, {@code via} is null unless it is a datagram, and {@code to} may be null. */
    private record Transfer(
            long id,
            Verb verb,
            ModelQueuePair from,
            ModelQueuePair to,
            ModelResource via,
            ModelRegion local,
            int offset,
            int length,
            ModelRegion.Grant grant,
            int remoteOffset,
            long compare,
            int value) {
        boolean isAdmitted() {
            return grant == null || grant.admits(to, verb != Verb.READ);
        }

        Integer immediate() {
            return verb == Verb.SEND_IMMEDIATE || verb == Verb.WRITE_IMMEDIATE ? value : null;
        }

        @Override
        public String toString() {
            return verb + " " + id + " from " + from + " to " + to + (via == null ? "" : " via " + via) + ", " + length
                    + " bytes of " + local + " at " + offset
                    + (grant == null ? "" : ", remotely " + grant + " at " + remoteOffset);
        }
    }

    private final SequenceState state;
    private final CreateSteps createSteps;
    private final CloseSteps closeSteps;
    private long lastId;
    private boolean waitedForRetries;

    PostSteps(SequenceState state, CreateSteps createSteps, CloseSteps closeSteps) {
        this.state = state;
        this.createSteps = createSteps;
        this.closeSteps = closeSteps;
    }

    private int anySlot() {
        return state.random.nextInt(ModelRegion.SLOTS) * ModelRegion.SLOT;
    }

    private ModelRegion regionFor(ModelResource user, boolean written, boolean allowMistakes) {
        Predicate<ModelResource> suits =
                each -> each.domain.equals(user.domain) && (!written || ((ModelRegion) each).writable);
        if (!user.domain.open) {
            return (ModelRegion) state.anyOf(state.held(each -> each.kind == MR));
        }
        Supplier<ModelResource> maker =
                () -> written ? createSteps.region(user.domain, true) : createSteps.region(user.domain);
        return (ModelRegion)
                (allowMistakes ? state.mostlySuitable(MR, suits, maker) : state.suitable(MR, suits, maker));
    }

    void receive() {
        ModelResource queue = state.oneIn(3)
                ? state.anyOf(state.held(each -> each.kind == QP || each.kind == SRQ))
                : ((ModelQueuePair)
                                state.suitable(QP, each -> ((ModelQueuePair) each).isReady(), createSteps::connected))
                        .inbox;
        // Soft-RoCE has no doorbell for receives, so it flushes none that are posted after an error.
        if (queue != null
                && queue.receives.size() < MOST_RECEIVES
                && !(queue instanceof ModelQueuePair pair && pair.open && pair.state == QueuePairState.ERROR)) {
            ModelRegion region = regionFor(queue, true, true);
            if (region != null) {
                receive(queue, region, anySlot());
            }
        }
    }

    private void receive(ModelResource queue, ModelRegion region, int offset) {
        ReceiveRequest request =
                new ReceiveRequest().id(++lastId).into(region.as(MemoryRegion.class), offset, ModelRegion.SLOT);
        region.named = true;
        ExpectedErrors expected = ifClosed(queue, region)
                .badArgument(!region.domain.equals(queue.domain) || !region.writable)
                .badState(queue instanceof ModelQueuePair pair
                        && (pair.state == QueuePairState.RESET || !pair.inbox.equals(pair)));
        if (state.attempt("receive " + lastId + " on " + queue + " into " + region + " at " + offset, expected, () -> {
            if (queue instanceof ModelQueuePair pair) {
                pair.real().post(request);
            } else {
                queue.as(SharedReceiveQueue.class).post(request);
            }
        })) {
            queue.receives.add(new ModelResource.Receive(lastId, region, offset));
        }
    }

    void transfer() {
        ModelQueuePair from = (ModelQueuePair)
                state.mostlySuitable(QP, each -> ((ModelQueuePair) each).isReady(), createSteps::connected);
        Verb verb = state.anyOf(Stream.of(Verb.values())
                .filter(each -> each.suits(from.type) || state.oneIn(12))
                .toList());
        boolean datagram = from.type == QueuePairType.UD;
        ModelQueuePair to = datagram
                ? state.anyOf(state.lifetimes.all(ModelQueuePair.class).stream()
                        .filter(each -> each.type == QueuePairType.UD && (each.isReady() || !each.open))
                        .toList())
                : from.peer;
        ModelResource via = datagram && from.domain.open
                ? state.mostlySuitable(
                        AH, each -> each.domain.equals(from.domain), () -> createSteps.addressHandle(from.domain))
                : null;
        ModelRegion local = regionFor(from, verb.fetches(), true);
        ModelRegion.Grant grant = verb.operation == Operation.SEND ? null : grantAt(to, verb != Verb.READ);
        if (local == null
                || (grant == null && verb.operation != Operation.SEND)
                || (datagram && (to == null || via == null))) {
            return;
        }
        int length = verb.isAtomic() ? Long.BYTES : state.random.nextInt(1, datagram ? 512 : ModelRegion.SLOT + 1);
        int remoteOffset = anySlot();
        long compare = verb == Verb.SWAP && state.oneIn(2)
                ? grant.region().longAt(remoteOffset).orElse(0)
                : 0;
        run(new Transfer(
                ++lastId,
                verb,
                from,
                to,
                via,
                local,
                anySlot(),
                length,
                grant,
                remoteOffset,
                compare,
                state.random.nextInt()));
    }

    /** Usually picks a valid key. Otherwise it picks one that has been revoked, or belongs to another domain. */
    private ModelRegion.Grant grantAt(ModelQueuePair responder, boolean writing) {
        if (responder == null || state.oneIn(8)) {
            return state.anyOf(state.grants);
        }
        ModelRegion.Grant known = state.anyOf(state.grants.stream()
                .filter(each -> each.region().domain.equals(responder.domain)
                        && (each.admits(responder, writing) || state.oneIn(3)))
                .toList());
        return known != null || !responder.domain.open || !responder.domain.reachable
                ? known
                : createSteps.publish(regionFor(responder, writing, false));
    }

    private void run(Transfer transfer) {
        ModelQueuePair from = transfer.from;
        ExpectedErrors expected = ifClosed(from, transfer.local, transfer.via)
                .badState(from.state == QueuePairState.RESET)
                .badArgument(!transfer.verb.suits(from.type)
                        || !transfer.local.domain.equals(from.domain)
                        || (transfer.verb.fetches() && !transfer.local.writable)
                        || (transfer.via != null && !transfer.via.domain.equals(from.domain)));
        if (!expected.isEmpty()) {
            post(transfer, expected);
        } else if (from.state == QueuePairState.ERROR) {
            post(transfer, expected);
            from.sendsDue.add(ModelQueuePair.Due.failure(transfer.id, CompletionStatus.FLUSHED));
        } else if (transfer.to != null && transfer.to.isReady()) {
            deliver(transfer);
        } else if (transfer.to != null) {
            lose(transfer);
        }
    }

    private void lose(Transfer transfer) {
        if (transfer.from.type != QueuePairType.RC) {
            // Send only to a closed peer. An open one could be reset and reconnected while the message is in flight,
            // and then receive it.
            if (!transfer.to.open) {
                post(transfer, ifClosed());
                succeed(transfer);
            }
        } else if (!waitedForRetries) {
            // Once in a sequence, because it takes half a second.
            waitedForRetries = true;
            post(transfer, ifClosed());
            fail(transfer, CompletionStatus.RETRY_EXCEEDED);
        }
    }

    private void deliver(Transfer transfer) {
        ModelQueuePair to = transfer.to;
        if (!isPredictable(transfer)) {
            return;
        }
        if (transfer.verb.usesReceive() && to.inbox.receives.isEmpty()) {
            ModelRegion buffer = regionFor(to, true, false);
            int offset = (transfer.offset + ModelRegion.SLOT) % ModelRegion.BYTES;
            // A reliable sender tries again until the receive is there.
            boolean late = to.type == QueuePairType.RC && state.oneIn(2);
            if (late) {
                post(transfer, ifClosed());
            }
            receive(to.inbox, buffer, offset);
            if (!late) {
                if (to.type == QueuePairType.RC
                        && transfer.grant == null
                        && !buffer.equals(transfer.local)
                        && state.oneIn(3)) {
                    // Random steps seldom close the region of the next receive, so do it on purpose.
                    closeSteps.close(buffer);
                }
                post(transfer, ifClosed());
            }
        } else {
            post(transfer, ifClosed());
        }
        if (!to.reachable || (transfer.grant != null && !transfer.grant.region().reachable)) {
            state.outcomes.add("served after being dropped");
        }
        if (!transfer.isAdmitted()) {
            fail(transfer, CompletionStatus.REMOTE_ACCESS_ERROR);
            to.fail();
        } else if (transfer.grant == null) {
            fill(transfer, to.inbox.receives.remove());
        } else {
            access(transfer);
        }
    }

    /** False where the specification leaves the outcome open, or nothing would show that the transfer has ended. */
    private boolean isPredictable(Transfer transfer) {
        ModelQueuePair to = transfer.to;
        boolean reliable = to.type == QueuePairType.RC;
        ModelResource.Receive next = transfer.verb.usesReceive() ? to.inbox.receives.peek() : null;
        if (transfer.verb.usesReceive() && (!transfer.isAdmitted() || (next == null && !to.inbox.reachable))) {
            return false;
        }
        if (!reliable
                && !(transfer.verb.usesReceive() && to.receiveCq.reachable && (next == null || next.region().open))) {
            return false;
        }
        if (transfer.grant == null) {
            return next == null || !next.region().equals(transfer.local) || next.offset() != transfer.offset;
        }
        ModelRegion remote = transfer.grant.region();
        return (!remote.equals(transfer.local) || transfer.remoteOffset != transfer.offset)
                && (!transfer.verb.isAtomic()
                        || remote.longAt(transfer.remoteOffset).isPresent());
    }

    private void fill(Transfer send, ModelResource.Receive receive) {
        ModelRegion buffer = receive.region();
        if (!buffer.open) {
            buffer.recheck();
            send.to.receivesDue.add(ModelQueuePair.Due.failure(receive.id(), CompletionStatus.LOCAL_PROTECTION_ERROR));
            send.to.fail();
            fail(send, CompletionStatus.REMOTE_OPERATION_ERROR);
            return;
        }
        int header = send.via == null ? 0 : HEADER_BYTES;
        buffer.forget(receive.offset(), header);
        buffer.copyFrom(receive.offset() + header, send.local, send.offset, send.length);
        send.to.receivesDue.add(new ModelQueuePair.Due(
                receive.id(), CompletionStatus.SUCCESS, Operation.RECEIVE, header + send.length, send.immediate()));
        succeed(send);
    }

    private void access(Transfer transfer) {
        ModelRegion remote = transfer.grant.region();
        if (transfer.verb == Verb.READ) {
            transfer.local.copyFrom(transfer.offset, remote, transfer.remoteOffset, transfer.length);
        } else if (transfer.verb.isAtomic()) {
            long old = remote.longAt(transfer.remoteOffset).orElseThrow();
            transfer.local.setLong(transfer.offset, old);
            remote.setLong(
                    transfer.remoteOffset,
                    transfer.verb == Verb.ADD ? old + transfer.value : old == transfer.compare ? transfer.value : old);
        } else {
            remote.copyFrom(transfer.remoteOffset, transfer.local, transfer.offset, transfer.length);
        }
        if (transfer.verb == Verb.WRITE_IMMEDIATE) {
            transfer.to.receivesDue.add(new ModelQueuePair.Due(
                    transfer.to.inbox.receives.remove().id(),
                    CompletionStatus.SUCCESS,
                    Operation.RECEIVE_WRITE_IMMEDIATE,
                    transfer.length,
                    transfer.immediate()));
        }
        if (transfer.grant.window() != null) {
            state.outcomes.add("access through a window");
        }
        succeed(transfer);
    }

    private void succeed(Transfer transfer) {
        state.outcomes.add(transfer.from.type + " transfer");
        transfer.from.sendsDue.add(
                new ModelQueuePair.Due(transfer.id, CompletionStatus.SUCCESS, transfer.verb.operation, -1, null));
    }

    private void fail(Transfer transfer, CompletionStatus status) {
        transfer.from.sendsDue.add(ModelQueuePair.Due.failure(transfer.id, status));
        transfer.from.fail();
        if (transfer.from.isManaged()) {
            transfer.from.stop();
            transfer.from.peer.stop();
            state.connectionIsFailing = true;
        }
    }

    private void post(Transfer transfer, ExpectedErrors expected) {
        MemoryRegion local = transfer.local.as(MemoryRegion.class);
        SendRequest request = transfer.verb.fetches()
                ? new SendRequest().into(local, transfer.offset, transfer.length)
                : new SendRequest().from(local, transfer.offset, transfer.length);
        request.id(transfer.id);
        transfer.local.named = true;
        transfer.local.recheck();
        RemoteRegion key = transfer.grant == null ? null : transfer.grant.key();
        switch (transfer.verb) {
            case SEND -> request.send();
            case SEND_IMMEDIATE -> request.sendWithImmediate(transfer.value);
            case WRITE_IMMEDIATE -> request.writeWithImmediate(key, transfer.remoteOffset, transfer.value);
            case WRITE -> request.write(key, transfer.remoteOffset);
            case READ -> request.read(key, transfer.remoteOffset);
            case ADD -> request.fetchAndAdd(key, transfer.remoteOffset, transfer.value);
            case SWAP -> request.compareAndSwap(key, transfer.remoteOffset, transfer.compare, transfer.value);
        }
        if (key != null) {
            transfer.grant.region().recheck();
        }
        if (transfer.via != null) {
            request.to(transfer.via.as(AddressHandle.class), transfer.to.number, Endpoint.DEFAULT_QKEY);
            transfer.via.named = true;
        }
        ModelResource cq = transfer.from.sendCq;
        if (expected.isEmpty() && cq.parent(CHANNEL) != null) {
            cq.as(CompletionQueue.class).arm();
            state.armed.add(cq);
        }
        state.attempt(transfer.toString(), expected, () -> transfer.from.real().post(request));
    }

    void bind() {
        ModelQueuePair by = (ModelQueuePair) state.suitable(
                QP,
                each -> each instanceof ModelQueuePair pair && pair.isReady() && pair.type == QueuePairType.RC,
                () -> createSteps.connected(QueuePairType.RC));
        ModelWindow window = (ModelWindow)
                state.mostlySuitable(MW, each -> each.domain.equals(by.domain), () -> createSteps.window(by.domain));
        ModelRegion region = regionFor(by, true, true);
        ExpectedErrors expected = ifClosed(window, region)
                .badArgument(!region.writable || !window.domain.equals(by.domain) || !region.domain.equals(by.domain));
        if (expected.isEmpty() && window.type == WindowType.TYPE_2 && window.grant != null) {
            if (!window.parents.contains(by)) {
                return;
            }
            local(
                    by,
                    "invalidate " + window,
                    expected,
                    Operation.INVALIDATE,
                    () -> new SendRequest().invalidate(window.as(MemoryWindow.class)));
        }
        boolean writes = !state.oneIn(4);
        Access[] rights = writes
                ? new Access[] {Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC}
                : new Access[] {Access.REMOTE_READ};
        if (local(
                by,
                "bind " + window + " to " + region + (writes ? "" : " for reading"),
                expected,
                Operation.BIND,
                () -> new SendRequest()
                        .bind(
                                window.as(MemoryWindow.class),
                                region.as(MemoryRegion.class),
                                0,
                                ModelRegion.BYTES,
                                rights))) {
            region.named = true;
            window.bound(new ModelRegion.Grant(window.as(MemoryWindow.class).remote(), region, writes, window), by);
            state.grants.add(window.grant);
        }
    }

    private boolean local(
            ModelQueuePair by,
            String what,
            ExpectedErrors expected,
            Operation operation,
            Supplier<SendRequest> request) {
        long id = ++lastId;
        boolean posted = state.attempt(
                what + " as " + id + " on " + by,
                expected,
                () -> by.real().post(request.get().id(id)));
        if (posted) {
            by.sendsDue.add(new ModelQueuePair.Due(id, CompletionStatus.SUCCESS, operation, -1, null));
        }
        return posted;
    }
}
