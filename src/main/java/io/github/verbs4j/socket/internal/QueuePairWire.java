package io.github.verbs4j.socket.internal;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionHandler;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.Transport;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The protocol's messages on a queue pair. A message is the immediate data of a write. iWARP has none, so there it is a
 * send of four bytes after the write.
 *
 * <p>Each connection has a protection domain of its own, so that no peer's key reaches another's rings. Not thread-safe.
 */
final class QueuePairWire implements Wire {
    /** Control messages need receives but no credits. Between two polls a peer has cause for fewer than ten. */
    static final int RECEIVES_NEEDED = Inbound.CREDITS + 16;

    /** Receives are posted this many at a time, which keeps the post out of most round trips. */
    private static final int RECEIVE_BATCH = 16;

    private static final int RECEIVES = RECEIVES_NEEDED + RECEIVE_BATCH;

    /** Room for a grant and a message. They are not sent inline, which some devices cannot do. */
    private static final int STAGING_BYTES = Grant.BYTES + Long.BYTES;

    private static final int POLL_BATCH = 16;

    final CompletionQueue queue;
    final CompletionChannel channel;
    final boolean iwarp;

    private final ProtectionDomain domain;
    private final QueuePair queuePair;
    private final Rings rings;
    private final RemoteRegion shared;
    private final MemorySegment own;

    private final SendRequest write = new SendRequest();
    private final SendRequest send = new SendRequest().send();
    private final SendRequest[] writeAndSend = {write, send};
    private final ReceiveRequest[] receives = new ReceiveRequest[RECEIVE_BATCH];
    private final CompletionHandler handler = this::onCompletion;

    private @Nullable Protocol protocol;
    private RemoteRegion peerTable;
    private boolean swap;

    private int nextStaging;
    private int nextReceive;
    private int receivesToPost = RECEIVES;

    private @Nullable CompletionStatus failure;
    private @Nullable ProtocolException violation;

    /** Makes the id's queue pair, and posts its receives. */
    QueuePairWire(CmId id, CompletionChannel channel, StreamOptions options) {
        this.channel = channel;
        Arrays.setAll(receives, _ -> new ReceiveRequest());
        iwarp = channel.context().device().transport() == Transport.IWARP;
        int sendDepth = iwarp ? 2 * DEPTH : DEPTH;
        int capacity = sendDepth + RECEIVES;
        queue = channel.context()
                .createCq(CompletionQueueSpec.builder(capacity).channel(channel).build());
        try {
            domain = channel.context().allocatePd();
            try {
                // The queues are pinned too. They come first, since only the rings can shrink to fit.
                queuePair = id.createQueuePair(
                        domain,
                        QueuePairSpec.reliable()
                                .completionQueue(queue)
                                .sendDepth(sendDepth)
                                .receiveDepth(RECEIVES)
                                .build());
                rings = Rings.allocate(domain, options, DEPTH * STAGING_BYTES + RECEIVES * Integer.BYTES);
                shared = rings.shared().remote();
                own = rings.own().segment();
                peerTable = shared;
                postReceives();
            } catch (RuntimeException | Error e) {
                domain.close();
                throw e;
            }
        } catch (RuntimeException | Error e) {
            queue.close();
            throw e;
        }
    }

    Hello hello() {
        return new Hello(
                ByteOrder.nativeOrder(),
                Inbound.CREDITS,
                shared.slice(rings.receiveBytes(), Grant.SLOTS * Grant.BYTES),
                shared.slice(0, rings.receiveBytes() / 2));
    }

    /** Returns the protocol, to which polls give what they find from now on. */
    Protocol start(Hello peer) {
        peerTable = peer.table();
        swap = !peer.order().equals(ByteOrder.nativeOrder());
        MemorySegment memory = rings.shared().segment();
        protocol = new Protocol(
                this,
                new Ring(memory.asSlice(0, rings.receiveBytes())),
                new Ring(own.asSlice(0, rings.sendBytes())),
                memory.asSlice(rings.receiveBytes()),
                peer);
        return protocol;
    }

    int receiveBytes() {
        return rings.receiveBytes();
    }

    int sendBytes() {
        return rings.sendBytes();
    }

    /** Takes all the completions that were there at the start. No receive is posted meanwhile, so a flood cannot hold it. */
    void poll() {
        int count;
        do {
            count = queue.poll(handler, POLL_BATCH);
        } while (count == POLL_BATCH);
    }

    private void onCompletion(CompletionView completion) {
        if (protocol == null || violation != null) {
            return;
        }
        if (!completion.isSuccess()) {
            // The flushes of one queue can come before the other's failure, which is their cause.
            failure = failure == null || failure == CompletionStatus.FLUSHED ? completion.status() : failure;
        } else if (completion.id() >= 0) {
            protocol.onCompleted(completion.id());
        } else {
            receivesToPost++;
            try {
                onReceive(protocol, completion);
            } catch (ProtocolException e) {
                violation = e;
            } catch (Error e) {
                // The message is lost, so the stream cannot go on.
                protocol = null;
                failure = CompletionStatus.GENERAL_ERROR;
                throw e;
            }
        }
    }

    private void onReceive(Protocol receiver, CompletionView completion) throws ProtocolException {
        if (iwarp && completion.length() == Integer.BYTES) {
            // librdmacm sends these in its host's byte order.
            int message = own.get(JAVA_INT, receiveOffset((int) ~completion.id()));
            receiver.onMessage(inPeerOrder(message), Protocol.UNKNOWN_LENGTH);
        } else if (!iwarp && completion.operation() == Operation.RECEIVE_WRITE_IMMEDIATE) {
            receiver.onMessage(completion.immediate(), completion.length());
        } else {
            throw new ProtocolException("it made a send of " + completion.length() + " bytes, which is no message");
        }
    }

    /** The status of a request that failed, if any has. */
    @Nullable
    CompletionStatus failure() {
        return failure;
    }

    /** What the peer did wrong, if anything. Nothing that it sent afterwards has been looked at. */
    @Nullable
    ProtocolException violation() {
        return violation;
    }

    /** Replaces the receives that polls have used. It must precede a flush, which may give credit for them. */
    void postReceives() {
        for (; receivesToPost >= RECEIVE_BATCH; receivesToPost -= RECEIVE_BATCH) {
            for (ReceiveRequest receive : receives) {
                if (iwarp) {
                    receive.into(rings.own(), receiveOffset(nextReceive), Integer.BYTES);
                }
                receive.id(~nextReceive);
                nextReceive = nextReceive + 1 == RECEIVES ? 0 : nextReceive + 1;
            }
            queuePair.post(receives);
        }
    }

    private long receiveOffset(int slot) {
        return rings.sendBytes() + DEPTH * STAGING_BYTES + (long) slot * Integer.BYTES;
    }

    @Override
    public void sendData(long id, int ringOffset, int length, RemoteRegion grant, long grantOffset) {
        write.from(rings.own(), ringOffset, length);
        postWrite(id, Message.of(Message.DATA, length), grant, grantOffset, takeStaging());
    }

    @Override
    public void sendGrant(long id, int message, long slot, int ringOffset, int length) {
        long staging = takeStaging();
        long address = shared.address() + ringOffset;
        own.set(JAVA_LONG, staging + Grant.ADDRESS, swap ? Long.reverseBytes(address) : address);
        own.set(JAVA_INT, staging + Grant.KEY, inPeerOrder(shared.key()));
        own.set(JAVA_INT, staging + Grant.LENGTH, inPeerOrder(length));
        write.from(rings.own(), staging, Grant.BYTES);
        postWrite(id, message, peerTable, slot * Grant.BYTES, staging);
    }

    @Override
    public void sendMessage(long id, int message) {
        if (iwarp) {
            queuePair.post(asSend(id, message, takeStaging()));
        } else {
            write.empty();
            postWrite(id, message, peerTable, 0, takeStaging());
        }
    }

    @Override
    public void sendProbe(long id) {
        queuePair.post(write.empty().write(peerTable, 0).id(id).signaled(true));
    }

    private void postWrite(long id, int message, RemoteRegion target, long offset, long staging) {
        if (iwarp) {
            write.write(target, offset).id(UNSIGNALED).signaled(false);
            asSend(id, message, staging);
            queuePair.post(writeAndSend);
        } else {
            queuePair.post(
                    write.writeWithImmediate(target, offset, message).id(id).signaled(id != UNSIGNALED));
        }
    }

    private SendRequest asSend(long id, int message, long staging) {
        own.set(JAVA_INT, staging + Grant.BYTES, inPeerOrder(message));
        return send.from(rings.own(), staging + Grant.BYTES, Integer.BYTES)
                .id(id)
                .signaled(id != UNSIGNALED);
    }

    /** There is a slot for each message that can be in flight, so the next is always free. */
    private long takeStaging() {
        nextStaging = (nextStaging + 1) % DEPTH;
        return rings.sendBytes() + (long) nextStaging * STAGING_BYTES;
    }

    private int inPeerOrder(int value) {
        return swap ? Integer.reverseBytes(value) : value;
    }

    void close() {
        CloseStack.runAll(domain::close, queue::close);
    }
}
