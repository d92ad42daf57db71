package io.github.verbs4j.internal.software.remote;

import static io.github.verbs4j.internal.abi.Abi.IBV_EVENT_QP_FATAL;

import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.RemoteTransport;
import io.github.verbs4j.internal.software.SoftObject;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.Wqe;
import io.github.verbs4j.internal.software.wire.PeerLink;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** The transport of a connected queue pair whose peer is in another process: a requester and a responder. */
public final class RemotePeer implements RemoteTransport {
    public final RemoteRequester requester;
    public final RemoteResponder responder;

    private final SoftQp queuePair;
    private final int peerAddress;
    private final @Nullable PortListener listener;

    /** For a connection of the connection manager, whose one link carries both directions. */
    public RemotePeer(SoftQp queuePair, PeerLink link) {
        this(queuePair, link, PortAddress.NONE);
    }

    /** For a queue pair that was connected by hand. Each side dials the other's port address when it first sends. */
    public RemotePeer(SoftQp queuePair, int peerAddress) {
        this(queuePair, null, peerAddress);
    }

    private RemotePeer(SoftQp queuePair, @Nullable PeerLink link, int peerAddress) {
        this.queuePair = queuePair;
        this.peerAddress = peerAddress;
        requester = new RemoteRequester(queuePair, link, peerAddress);
        responder = new RemoteResponder(queuePair);
        listener = link == null ? PortListener.of(queuePair.port()) : null;
        if (listener != null) {
            listener.retain();
        }
    }

    @Override
    public int send(Wqe oldest) {
        return requester.advance();
    }

    @Override
    public boolean isManaged() {
        return listener == null;
    }

    boolean isAt(InetAddress address) {
        return !isManaged()
                && PortAddress.socketAddress(peerAddress).getAddress().equals(address);
    }

    @Override
    public void abort() {
        requester.rewind();
        responder.abandonMessage();
    }

    /** Fails the queue pair with an event, by which a program can tell a peer's death from its disconnection. */
    public void failQueuePair() {
        if (equals(queuePair.remote) && queuePair.isReceiving()) {
            queuePair.fail(IBV_EVENT_QP_FATAL());
        }
    }

    @Override
    public void close() {
        SoftObject.attempt(requester::close);
        SoftObject.attempt(responder::close);
        if (listener != null) {
            listener.release();
        }
    }
}
