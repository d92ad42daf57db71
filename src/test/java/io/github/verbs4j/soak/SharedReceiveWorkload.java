package io.github.verbs4j.soak;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Bursts from several senders into one shared receive queue. A message starts with its serial number, which is also its immediate data where the device has that. */
final class SharedReceiveWorkload implements Workload {
    private static final int SENDERS = 3;
    private static final int BURST = 4;
    private static final int MESSAGES = SENDERS * BURST;
    private static final long BYTES = 512;

    private final QueuePairFixture server;
    private final SharedReceiveQueue srq;
    private final List<QueuePairFixture> senders = new ArrayList<>();
    private final boolean immediate = Capability.IMMEDIATE_DATA.isPresent();
    private int first;

    SharedReceiveWorkload(Context context) {
        server = new QueuePairFixture(context);
        srq = server.pd.createSrq(MESSAGES);
        for (int i = 0; i < SENDERS; i++) {
            QueuePairFixture sender = new QueuePairFixture(context);
            // This drops the handle of the server's previous queue pair, whose connection must outlast every
            // collection.
            Pairs.connect(sender, server, QueuePairSpec.reliable().sharedReceiveQueue(srq));
            senders.add(sender);
        }
    }

    @Override
    public int step() throws InterruptedException {
        for (int i = 0; i < MESSAGES; i++) {
            srq.post(new ReceiveRequest().id(i).into(server.memory, i * BYTES, BYTES));
        }
        for (int i = 0; i < MESSAGES; i++) {
            QueuePairFixture sender = senders.get(i % SENDERS);
            MemorySegment message = sender.memory.segment().asSlice(i * BYTES, BYTES);
            message.set(JAVA_INT, 0, first + i);
            Payload.fill(message.asSlice(Integer.BYTES), first + i);
            SendRequest request = new SendRequest().from(sender.memory, i * BYTES, BYTES);
            sender.qp.post(immediate ? request.sendWithImmediate(first + i) : request);
        }
        long arrived = 0;
        for (int i = 0; i < MESSAGES; i++) {
            senders.get(i % SENDERS).cq.take().orThrow();
            Completion receive = server.cq.take().orThrow();
            MemorySegment message = server.memory.segment().asSlice(receive.id() * BYTES, BYTES);
            int serial = message.get(JAVA_INT, 0);
            Payload.check(message.asSlice(Integer.BYTES), serial, "shared receive");
            Payload.checkValue((serial - first) / MESSAGES, 0, "burst of a message");
            if (immediate) {
                Payload.checkValue(receive.immediate(), serial, "immediate data");
            }
            arrived |= 1L << (serial - first);
        }
        Payload.checkValue(arrived, (1L << MESSAGES) - 1, "set of messages in a burst");
        first += MESSAGES;
        return MESSAGES;
    }
}
