package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.mlx5.CompletionRing;
import io.github.verbs4j.internal.mlx5.Doorbell;
import io.github.verbs4j.internal.mlx5.QueuePairRings;
import io.github.verbs4j.internal.mlx5.QueuePairShape;
import io.github.verbs4j.internal.mlx5.ReceiveRing;
import io.github.verbs4j.internal.mlx5.SendRing;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair's place on the direct path. Each of its two queues is direct if the completion queue of that one is,
 * since libmlx5 keeps their books apart.
 */
final class DirectQueuePair {
    /** The queues that complete on one ring. {@code removal} is made ahead, as a destroy may allocate nothing. */
    private record Membership(Poller poller, CompletionRing ring, QueuePairRings rings, Runnable removal) {}

    private final List<Membership> memberships = new ArrayList<>(2);

    /** Refuses what a queue that prefers the direct path leaves out. */
    static void requireSupported(QueuePairSpec spec, CompletionQueueNode sendCq, CompletionQueueNode receiveCq) {
        QueuePairType type = spec.type();
        if (type != QueuePairType.RC && type != QueuePairType.UC && type != QueuePairType.UD) {
            DirectPath.refuse(sendCq, Call.IBV_CREATE_QP, "queue pairs of type " + type);
            DirectPath.refuse(receiveCq, Call.IBV_CREATE_QP, "queue pairs of type " + type);
        }
    }

    /** Puts a new queue pair on the path as far as its completion queues are. It must be in the graph already. */
    void attach(QueuePairNode node, QueuePairSpec granted, @Nullable ParentDomainNode parent) {
        CompletionQueueNode sendCq = granted.sendCompletionQueue().orElseThrow().node;
        CompletionQueueNode receiveCq =
                granted.receiveCompletionQueue().map(queue -> queue.node).orElse(sendCq);
        DirectPath path = node.context.direct;
        QueuePairShape shape = new QueuePairShape(
                node.number,
                node.type == QueuePairType.UD,
                granted.signalAll(),
                granted.sendDepth(),
                granted.receiveDepth());
        SendRing sends = null;
        if (sendCq.ring != null) {
            Doorbell doorbell = requireNonNull(parent).threads.doorbell(path.rings(), node.struct());
            sends = path.rings().sends(node.struct(), doorbell, shape);
            ((DirectSendQueue) node.sends).useRing(sends);
        }
        ReceiveRing receives = null;
        if (granted.sharedReceiveQueue().isPresent()) {
            receives = granted.sharedReceiveQueue().get().node.ringFor(receiveCq);
        } else if (receiveCq.ring != null) {
            receives = path.rings().receives(node.struct(), shape);
            node.receives.useRing(receives);
        }
        if (sendCq == receiveCq) {
            join(sendCq, new QueuePairRings(node.number, sends, receives));
        } else {
            join(sendCq, new QueuePairRings(node.number, sends, null));
            join(receiveCq, new QueuePairRings(node.number, null, receives));
        }
    }

    private void join(CompletionQueueNode queue, QueuePairRings rings) {
        CompletionRing ring = queue.ring;
        if (ring != null) {
            memberships.add(new Membership(queue.poller, ring, rings, () -> ring.remove(rings)));
            queue.poller.exclusively(() -> ring.add(rings));
        }
    }

    /** Follows a reset, while posts are still kept out. */
    void reset() {
        for (Membership each : memberships) {
            each.poller.exclusively(() -> each.ring.reset(each.rings));
        }
    }

    /** Follows the destroy. It can be repeated. */
    void detach() {
        for (int i = 0; i < memberships.size(); i++) {
            memberships.get(i).poller.exclusively(memberships.get(i).removal);
        }
    }
}
