package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Case.sourceOf;
import static io.github.verbs4j.bench.Case.targetOf;

import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.SVCPollCq;
import com.ibm.disni.verbs.SVCPostSend;
import io.github.verbs4j.bench.Disni.Slot;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Writes through DiSNI, where a serialised list belongs to one queue pair. */
final class DisniContender extends JavaContender {
    private final SVCPostSend[] posts;
    private final Slot[][] slots;
    private final IbvWC[] completions;
    private final SVCPollCq poll;
    private final long memory;

    DisniContender(Case of, Queues queues) throws IOException {
        super(of, queues);
        posts = new SVCPostSend[queues.qps.length];
        slots = new Slot[posts.length][];
        for (int i = 0; i < posts.length; i++) {
            posts[i] = Disni.newPost(queues.qps[i], queues.region, length);
            slots[i] = Slot.allOf(posts[i], length);
        }
        completions = Disni.newCompletions(length);
        poll = Disni.newPoll(queues.sendCq, completions);
        memory = queues.region.segment().address();
        use(() -> postWrites(posts.length == 1 ? 0 : nextTurn()), this::pollList, this::pollList);
    }

    private void postWrites(int qp) {
        for (Slot slot : slots[qp]) {
            long id = nextSend++;
            slot.fill(id, memory + sourceOf(id), memory + targetOf(id), bytes);
        }
        try {
            posts[qp].execute();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private int pollList() {
        try {
            int count = poll.execute().getPolls();
            for (int i = 0; i < count; i++) {
                idSum += Disni.idOf(completions[i]);
            }
            return count;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
