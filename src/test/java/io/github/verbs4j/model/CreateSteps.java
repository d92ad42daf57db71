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
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.CompletionQueues;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.WindowType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/**
 * The steps that create and connect resources. Each first creates any parents that it needs. It returns null if the
 * call threw, as the model predicted.
 */
final class CreateSteps {
    private static final int DEPTH = 16;
    private static final int CQ_CAPACITY = 512;

    private final SequenceState state;

    CreateSteps(SequenceState state) {
        this.state = state;
    }

    void anything() {
        switch (state.anyOf(ResourceType.available(state.hasManager()))) {
            case CONTEXT -> context();
            case PD -> domain(anyContext());
            case MR -> region(anyDomain());
            case MW -> window(anyDomain());
            case CHANNEL -> channel(anyContext());
            case CQ -> uncheckedCq(anyContext());
            case SRQ -> srq(anyDomain());
            case AH -> addressHandle(anyDomain());
            case QP -> uncheckedPair();
            case EVENT_CHANNEL -> eventChannel();
            case CM_ID -> id(state.oneIn(3) ? null : anyEventChannel(), state.oneIn(2));
        }
    }

    private ModelResource anyContext() {
        return state.mostlySuitable(CONTEXT, _ -> true, this::context);
    }

    private ModelResource anyDomain() {
        return state.mostlySuitable(PD, _ -> true, () -> domain(state.shared));
    }

    private ModelResource openDomain() {
        return state.suitable(PD, _ -> true, () -> domain(state.suitable(CONTEXT, _ -> true, this::context)));
    }

    private ModelResource anyEventChannel() {
        return state.mostlySuitable(EVENT_CHANNEL, _ -> true, this::eventChannel);
    }

    private ModelResource context() {
        String device = state.shared.as(Context.class).device().name();
        return state.make("context", ifClosed(), () -> new ModelResource(CONTEXT, state.fabric.open(device)));
    }

    private ModelResource domain(ModelResource context) {
        return state.make(
                "PD in " + context,
                ifClosed(context),
                () -> new ModelResource(PD, context.as(Context.class).allocatePd(), context));
    }

    private ModelResource channel(ModelResource context) {
        return state.make(
                "channel in " + context,
                ifClosed(context),
                () -> new ModelResource(CHANNEL, context.as(Context.class).createCompletionChannel(), context));
    }

    private void uncheckedCq(ModelResource context) {
        cq(context, state.oneIn(2) ? null : state.anyOf(state.held(each -> each.kind == CHANNEL)));
    }

    private ModelResource cqIn(ModelResource context) {
        return state.suitable(
                CQ,
                each -> each.context.equals(context),
                () -> cq(
                        context,
                        state.oneIn(3)
                                ? state.suitable(CHANNEL, each -> each.context.equals(context), () -> channel(context))
                                : null));
    }

    private ModelResource cq(ModelResource context, ModelResource channel) {
        CompletionQueueSpec.Builder spec =
                CompletionQueueSpec.builder(CQ_CAPACITY).extended(state.oneIn(3) && !CompletionQueues.DIRECT);
        if (channel != null) {
            spec.channel(channel.as(CompletionChannel.class));
        }
        return state.make(
                "CQ in " + context + " on " + channel,
                ifClosed(context, channel).badArgument(channel != null && !channel.context.equals(context)),
                () -> new ModelResource(
                        CQ, CompletionQueues.create(context.as(Context.class), spec.build()), context, channel));
    }

    ModelRegion region(ModelResource domain) {
        return region(domain, !state.oneIn(5));
    }

    ModelRegion region(ModelResource domain, boolean writable) {
        Access[] rights = writable
                ? new Access[] {Access.REMOTE_READ, Access.REMOTE_WRITE, Access.REMOTE_ATOMIC, Access.WINDOW_BIND}
                : new Access[] {Access.REMOTE_READ};
        MemorySegment own = state.oneIn(2) ? Arena.ofAuto().allocate(ModelRegion.BYTES, Long.BYTES) : null;
        byte[] content = new byte[ModelRegion.BYTES];
        state.random.nextBytes(content);
        ModelRegion made = state.make((writable ? "MR in " : "read-only MR in ") + domain, ifClosed(domain), () -> {
            ProtectionDomain pd = domain.as(ProtectionDomain.class);
            return new ModelRegion(
                    own == null ? pd.allocate(ModelRegion.BYTES, rights) : pd.register(own, rights),
                    domain,
                    writable,
                    own,
                    content);
        });
        if (made != null && state.oneIn(2)) {
            publish(made);
        }
        return made;
    }

    ModelRegion.Grant publish(ModelRegion region) {
        state.transcript.add("publish " + region);
        region.named = true;
        state.grants.add(new ModelRegion.Grant(region.as(MemoryRegion.class).remote(), region, region.writable, null));
        return state.grants.getLast();
    }

    ModelWindow window(ModelResource domain) {
        WindowType type = state.anyOf(List.of(WindowType.values()));
        return state.make(
                type + " MW in " + domain,
                ifClosed(domain),
                () -> new ModelWindow(domain.as(ProtectionDomain.class).allocateWindow(type), domain));
    }

    private ModelResource srq(ModelResource domain) {
        return state.make(
                "SRQ in " + domain,
                ifClosed(domain),
                () -> new ModelResource(SRQ, domain.as(ProtectionDomain.class).createSrq(DEPTH), domain));
    }

    ModelResource addressHandle(ModelResource domain) {
        return state.make(
                "AH in " + domain,
                ifClosed(domain),
                () -> new ModelResource(AH, domain.as(ProtectionDomain.class).createAh(state.ownAddress), domain));
    }

    private QueuePairType anyType() {
        return state.anyOf(List.of(QueuePairType.RC, QueuePairType.RC, QueuePairType.UC, QueuePairType.UD));
    }

    private void uncheckedPair() {
        ModelResource domain = anyDomain();
        ModelResource cq =
                state.mostlySuitable(CQ, each -> each.context.equals(domain.context), () -> cqIn(state.shared));
        QueuePairType type = anyType();
        ModelResource srq =
                type != QueuePairType.UC && state.oneIn(2) ? state.anyOf(state.held(each -> each.kind == SRQ)) : null;
        pair(type, domain, cq, cq, srq, null);
    }

    private ModelQueuePair pair(QueuePairType type, ModelResource domain, ModelResource id) {
        ModelResource srq = type != QueuePairType.UC && state.oneIn(4)
                ? state.suitable(SRQ, each -> each.domain.equals(domain), () -> srq(domain))
                : null;
        return pair(type, domain, cqIn(domain.context), cqIn(domain.context), srq, id);
    }

    private ModelQueuePair pair(
            QueuePairType type,
            ModelResource domain,
            ModelResource sendCq,
            ModelResource receiveCq,
            ModelResource srq,
            ModelResource id) {
        QueuePairSpec.Builder spec = switch (type) {
            case UC -> QueuePairSpec.unreliable();
            case UD -> QueuePairSpec.datagram();
            default -> QueuePairSpec.reliable();
        };
        spec.sendDepth(DEPTH)
                .sendCompletionQueue(sendCq.as(CompletionQueue.class))
                .receiveCompletionQueue(receiveCq.as(CompletionQueue.class));
        if (srq == null) {
            spec.receiveDepth(DEPTH);
        } else {
            spec.sharedReceiveQueue(srq.as(SharedReceiveQueue.class));
        }
        return state.make(
                type + " QP in " + domain + " with " + Arrays.asList(sendCq, receiveCq, srq, id),
                ifClosed(domain, sendCq, receiveCq, srq)
                        .badArgument(
                                !sendCq.context.equals(domain.context) || (srq != null && !srq.domain.equals(domain))),
                () -> {
                    ProtectionDomain pd = domain.as(ProtectionDomain.class);
                    QueuePair created = id == null
                            ? pd.createQueuePair(spec.build())
                            : id.as(CmId.class).createQueuePair(pd, spec.build());
                    return new ModelQueuePair(created, domain, sendCq, receiveCq, srq, id);
                });
    }

    private ModelResource eventChannel() {
        return state.make(
                "event channel", ifClosed(), () -> new ModelResource(EVENT_CHANNEL, EventChannel.open(state.fabric)));
    }

    private ModelResource id(ModelResource channel, boolean listening) {
        return state.make((listening ? "listening id on " : "id on ") + channel, ifClosed(channel), () -> {
            CmId id = channel == null
                    ? CmId.create(state.fabric, PortSpace.TCP)
                    : CmId.create(channel.as(EventChannel.class), PortSpace.TCP);
            ModelResource made =
                    new ModelResource(CM_ID, listening ? id.bind(state.anyPort).listen(1) : id, channel);
            made.unlisted = !listening;
            return made;
        });
    }

    /**
     * Moves an id to another channel. Connected ids are left on the fabric's own channel, because only that one answers
     * a disconnect without the test taking events.
     */
    void migrate() {
        ModelResource id = state.anyOf(state.held(
                each -> each.kind == CM_ID && each.keeps.stream().noneMatch(ModelQueuePair.class::isInstance)));
        if (id == null) {
            return;
        }
        ModelResource target = anyEventChannel();
        if (state.attempt(
                "migrate " + id + " to " + target,
                ifClosed(id, target),
                () -> id.as(CmId.class).migrate(target.as(EventChannel.class)))) {
            for (Set<ModelResource> links : List.of(id.parents, id.keeps)) {
                links.clear();
                links.add(target);
            }
        }
    }

    ModelQueuePair connected() {
        return connected(anyType());
    }

    ModelQueuePair connected(QueuePairType type) {
        if (type == QueuePairType.RC && state.hasManager() && state.oneIn(2)) {
            return connectedByManager();
        }
        ModelQueuePair first = fresh(type, null);
        if (type == QueuePairType.UD) {
            state.attempt("activate " + first, ifClosed(), () -> first.real().activate());
            first.start(null);
            return first;
        }
        ModelQueuePair second = fresh(type, first);
        state.attempt("connect " + first + " and " + second, ifClosed(), () -> {
            first.real().connect(second.real().endpoint());
            second.real().connect(first.real().endpoint());
        });
        first.start(second);
        second.start(first);
        return first;
    }

    private ModelQueuePair fresh(QueuePairType type, ModelQueuePair other) {
        return (ModelQueuePair) state.suitable(
                QP,
                each -> each instanceof ModelQueuePair pair
                        && pair.type == type
                        && pair.state == QueuePairState.RESET
                        && !pair.equals(other),
                () -> pair(type, openDomain(), null));
    }

    private ModelQueuePair connectedByManager() {
        ModelResource listening = state.make(
                "listener",
                ifClosed(),
                () -> new ModelResource(
                        CM_ID, CmId.create(state.fabric, PortSpace.TCP).bind(state.anyPort)));
        Listener listener = Listener.listen(listening.as(CmId.class), 1);
        try {
            CmId outgoing =
                    Connector.resolve(state.fabric, listener.localAddress()).id();
            ModelQueuePair client = managedPair(outgoing);
            outgoing.connect(ConnParam.DEFAULTS);
            ConnectRequest request = listener.poll(FabricTest.TEST_TIMEOUT).orElseThrow();
            ModelQueuePair server = managedPair(request.id());
            state.attempt("accept " + client + " with " + server, ifClosed(), request::accept);
            Await.waitUntil("the client is connected", () -> outgoing.state() == CmId.State.CONNECTED);
            client.start(server);
            server.start(client);
            return state.oneIn(2) ? client : server;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    private ModelQueuePair managedPair(CmId real) {
        ModelResource id = state.make("id for a connection", ifClosed(), () -> new ModelResource(CM_ID, real));
        return pair(
                QueuePairType.RC,
                state.suitable(PD, each -> each.context.equals(state.shared), () -> domain(state.shared)),
                id);
    }
}
