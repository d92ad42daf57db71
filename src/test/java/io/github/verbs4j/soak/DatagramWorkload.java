package io.github.verbs4j.soak;

import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.MemorySegment;

/** Inline and registered datagrams, each through an address handle of its own. */
final class DatagramWorkload implements Workload {
    private static final int INLINE_BYTES = 32;
    private static final int LARGEST = 256;

    private final QueuePairFixture sender;
    private final QueuePairFixture receiver;
    private final Endpoint peer;
    private long serial;

    DatagramWorkload(Context context) {
        sender = new QueuePairFixture(context)
                .createQueuePair(QueuePairSpec.datagram().inlineBytes(INLINE_BYTES));
        receiver = new QueuePairFixture(context).createQueuePair(QueuePairSpec.datagram());
        sender.qp.activate();
        receiver.qp.activate();
        peer = receiver.qp.endpoint();
    }

    @Override
    public int step() throws InterruptedException {
        long length = 1 + ++serial % LARGEST;
        MemorySegment bytes = sender.memory.segment().asSlice(0, length);
        Payload.fill(bytes, serial);
        receiver.postReceive(serial, 0, Datagram.HEADER_BYTES + LARGEST);
        SendRequest request = length <= INLINE_BYTES
                ? new SendRequest().inline(bytes)
                : new SendRequest().from(sender.memory, 0, length);
        try (AddressHandle route = sender.pd.createAh(sender.qp.addressOf(peer))) {
            sender.qp.post(request.to(route, peer.queuePairNumber(), peer.qkey()));
            sender.cq.take().orThrow();
        }
        MemorySegment arrived =
                Datagram.of(receiver.cq.take(), receiver.memory.segment()).payload();
        Payload.checkValue(arrived.byteSize(), length, "length of a datagram");
        Payload.check(arrived, serial, "datagram");
        return 1;
    }
}
