package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Case.sourceOf;
import static io.github.verbs4j.bench.Case.targetOf;

import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import java.lang.foreign.MemorySegment;
import java.util.stream.Stream;

/** verbs4j through its public API, with every check on. The code is the same for each of its paths. */
sealed class Verbs4jContender extends JavaContender implements CompletionHandler permits TwoThreadSubject {
    private final SendRequest send = new SendRequest();
    private final ReceiveRequest receive = new ReceiveRequest();
    private final SendRequest[] sends;
    private final ReceiveRequest[] receives;
    private final QueuePair qp;
    private final QueuePair[] many;
    private final SharedReceiveQueue srq;
    private final MemoryRegion region;
    private final RemoteRegion remote;
    private final MemorySegment payload;
    private final AddressHandle destination;
    private final int peerNumber;

    Verbs4jContender(Case of, Queues queues) {
        super(of, queues);
        sends = Stream.generate(SendRequest::new).limit(length).toArray(SendRequest[]::new);
        receives = Stream.generate(ReceiveRequest::new).limit(length).toArray(ReceiveRequest[]::new);
        qp = queues.qps[0];
        many = queues.qps;
        srq = queues.srq;
        region = queues.region;
        remote = region.remote();
        payload = region.segment();
        destination = queues.destination;
        peerNumber = queues.peerNumber;
        CompletionQueue sendCq = queues.sendCq;
        CompletionQueue receiveCq = queues.receiveCq;
        boolean single = length == 1;
        Runnable post = switch (of.work()) {
            case WRITE, EMPTY, SHARED -> single ? this::postWrite : this::postWrites;
            case SEND -> single ? this::postSend : this::postSends;
            case UD -> single ? this::postDatagram : this::postDatagrams;
            case SRQ -> single ? this::postSharedReceive : this::postSharedReceives;
            case MANY_QPS -> this::postWriteInTurn;
            case IDIOM -> this::postNewWrite;
        };
        if (of.work() == Case.Work.IDIOM) {
            use(post, () -> pollWithTake(sendCq), () -> pollWithTake(receiveCq));
        } else if (single) {
            use(post, () -> pollOne(sendCq), () -> pollOne(receiveCq));
        } else {
            use(post, () -> pollList(sendCq), () -> pollList(receiveCq));
        }
    }

    private SendRequest nextWrite(SendRequest reused) {
        long id = nextSend++;
        return reused.id(id).write(remote, targetOf(id)).from(region, sourceOf(id), bytes);
    }

    private SendRequest nextMessage(SendRequest reused) {
        long id = nextSend++;
        return reused.id(id).from(region, sourceOf(id), bytes);
    }

    private SendRequest nextDatagram(SendRequest reused) {
        long id = nextSend++;
        return reused.id(id).inline(payload, sourceOf(id), bytes).to(destination, peerNumber, Endpoint.DEFAULT_QKEY);
    }

    private ReceiveRequest nextBuffer(ReceiveRequest reused) {
        long id = nextReceive++;
        return reused.id(id).into(region, targetOf(id), bytes);
    }

    private void postWrite() {
        qp.post(nextWrite(send));
    }

    private void postNewWrite() {
        long id = nextSend++;
        qp.post(new SendRequest()
                .write(region.remote(), targetOf(id))
                .from(region, sourceOf(id), bytes)
                .id(id));
    }

    private void postWrites() {
        for (SendRequest each : sends) {
            nextWrite(each);
        }
        qp.post(sends);
    }

    private void postWriteInTurn() {
        many[nextTurn()].post(nextWrite(send));
    }

    private void postSend() {
        qp.post(nextBuffer(receive));
        qp.post(nextMessage(send));
    }

    private void postSends() {
        for (ReceiveRequest each : receives) {
            nextBuffer(each);
        }
        qp.post(receives);
        for (SendRequest each : sends) {
            nextMessage(each);
        }
        qp.post(sends);
    }

    private void postDatagram() {
        qp.post(nextDatagram(send));
    }

    private void postDatagrams() {
        for (SendRequest each : sends) {
            nextDatagram(each);
        }
        qp.post(sends);
    }

    private void postSharedReceive() {
        srq.post(nextBuffer(receive));
    }

    private void postSharedReceives() {
        for (ReceiveRequest each : receives) {
            nextBuffer(each);
        }
        srq.post(receives);
    }

    private int pollOne(CompletionQueue cq) {
        return cq.poll(this, 1);
    }

    /** Never blocks, because the device model has completed the whole burst. */
    private int pollWithTake(CompletionQueue cq) {
        try {
            idSum += cq.take().orThrow().id();
            return 1;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    private int pollList(CompletionQueue cq) {
        return cq.poll(this, length);
    }

    @Override
    public final void onCompletion(CompletionView completion) {
        idSum += completion.orThrow().id();
    }
}
