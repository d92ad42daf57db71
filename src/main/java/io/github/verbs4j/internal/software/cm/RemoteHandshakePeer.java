package io.github.verbs4j.internal.software.cm;

import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_UD;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.software.DeviceState;
import io.github.verbs4j.internal.software.ErrnoException;
import io.github.verbs4j.internal.software.ObjectTable;
import io.github.verbs4j.internal.software.PortAddress;
import io.github.verbs4j.internal.software.SoftQp;
import io.github.verbs4j.internal.software.cm.SoftId.State;
import io.github.verbs4j.internal.software.remote.RemotePeer;
import io.github.verbs4j.internal.software.remote.RemoteResponder;
import io.github.verbs4j.internal.software.wire.Frame;
import io.github.verbs4j.internal.software.wire.HandshakeParams;
import io.github.verbs4j.internal.software.wire.LinkAcceptor;
import io.github.verbs4j.internal.software.wire.LinkEventLoop;
import io.github.verbs4j.internal.software.wire.PeerLink;
import io.github.verbs4j.internal.software.wire.ProtocolViolation;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An id of another process, seen through a link that carries the handshake and then the queue pairs' traffic. */
final class RemoteHandshakePeer implements HandshakePeer, PeerLink.Handler {
    private @Nullable PeerLink link;

    /** Null while an accepted link has made no request. */
    private @Nullable SoftId id;

    private @Nullable RemotePeer transport;
    private boolean reachedListener;

    /** For a link that came in. */
    RemoteHandshakePeer(PeerLink link) {
        this.link = link;
    }

    private RemoteHandshakePeer(SoftId id) {
        this.id = id;
    }

    /** Returns null if nobody listens. Any other failure, such as a shortage of descriptors, fails the call. */
    static @Nullable RemoteHandshakePeer dial(SoftId id, HandshakeParams params) {
        InetSocketAddress source = requireNonNull(id.local);
        InetSocketAddress destination = requireNonNull(id.remote);
        if (!CmPortTable.isLocal(destination.getAddress()) || destination.getPort() == 0) {
            return null;
        }
        RemoteHandshakePeer peer = new RemoteHandshakePeer(id);
        try {
            peer.link = LinkEventLoop.shared(ObjectTable.LOCK).dial(source.getAddress(), destination, peer);
        } catch (IOException e) {
            Errno errno = SocketErrors.errnoOf(e);
            ErrnoException.unless(errno == Errno.ECONNREFUSED, errno);
            return null;
        }
        peer.link.send(new Frame.Connect(id.space, id.type, id.typeOfService, source.getPort(), params));
        return peer;
    }

    @Override
    public void accepted(HandshakeParams params, int portAddress) {
        requireNonNull(link).send(new Frame.Accept(portAddress, params));
        if (requireNonNull(id).isForDatagrams()) {
            closeLink();
        }
    }

    @Override
    public void established() {
        requireNonNull(link).send(new Frame.Establish());
    }

    @Override
    public void rejected(int reason, ByteBuffer data) {
        requireNonNull(link).send(new Frame.Reject(reason, data));
        closeLink();
    }

    @Override
    public void disconnected() {
        requireNonNull(link).send(new Frame.Disconnect());
        closeLink();
    }

    @Override
    public void attach(SoftQp queuePair) {
        transport = new RemotePeer(queuePair, requireNonNull(link));
        queuePair.setRemote(transport);
    }

    private void closeLink() {
        requireNonNull(link).close();
        stopTraffic();
    }

    private void stopTraffic() {
        if (transport != null) {
            transport.responder.close();
            transport.requester.lost(PeerLink.Loss.CLOSED);
        }
    }

    @Override
    public void receive(Frame frame) {
        if (id == null) {
            if (!(frame instanceof Frame.Connect connect)) {
                throw new ProtocolViolation("the first frame is not a request to connect");
            }
            handleConnect(connect);
            return;
        }
        SoftId.State state = id.state;
        boolean accepted = state == State.ACCEPTED || state == State.RESPONDED || state == State.CONNECTED;
        switch (frame) {
            case Frame.Request request
            when accepted ->
                RemoteResponder.answer(transport == null ? null : transport.responder, request, requireNonNull(link));
            case Frame.Reply reply when transport != null -> transport.requester.receive(reply);
            case Frame.Pending _ when state == State.CONNECTING -> reachedListener = true;
            case Frame.Accept accept
            when state == State.CONNECTING -> {
                ProtocolViolation.unless(
                        PortAddress.isEthernet(accept.portAddress()), "a port address is not on loopback");
                check(accept.params(), HandshakeMessage.ACCEPT, id.isForDatagrams());
                id.handshake.accepted(accept.params(), accept.portAddress());
                if (id.isForDatagrams()) {
                    closeLink();
                }
            }
            case Frame.Establish _
            when state == State.ACCEPTED || state == State.CONNECTED -> id.handshake.established();
            case Frame.Reject reject -> {
                HandshakeMessage.REJECT.check(id.isForDatagrams(), reject.data());
                closeLink();
                id.handshake.rejected(reject.reason(), reject.data());
            }
            case Frame.Disconnect _
            when accepted -> {
                closeLink();
                id.handshake.disconnected();
            }
            default -> throw new ProtocolViolation("a frame does not fit the state of the handshake");
        }
    }

    private void handleConnect(Frame.Connect connect) {
        PeerLink incoming = requireNonNull(link);
        // Most servers bind a wildcard, and that must not expose them to the network.
        ProtocolViolation.unless(
                CmPortTable.isLocal(incoming.peerAddress().getAddress()), "the peer is on another machine");
        boolean datagrams = connect.queuePairType() == IBV_QPT_UD();
        check(connect.params(), HandshakeMessage.CONNECT, datagrams);
        SoftId listener = CmPortTable.listenerOn(connect.space(), incoming.localAddress());
        int reason = listener != null && listener.unfetchedRequests >= LinkAcceptor.MAX_LINKS
                ? SoftHandshake.REJECT_NO_RESOURCES
                : SoftHandshake.rejectReason(listener, connect.queuePairType());
        if (listener == null || reason != 0) {
            rejected(reason, ByteBuffer.allocate(HandshakeMessage.REJECT.size(datagrams)));
            return;
        }
        InetSocketAddress remote = new InetSocketAddress(incoming.peerAddress().getAddress(), connect.sourcePort());
        InetSocketAddress local = incoming.localAddress();
        id = SoftHandshake.request(listener, this, local, remote, connect.typeOfService(), connect.params());
        reachedListener = true;
        incoming.markInUse();
        incoming.send(new Frame.Pending());
    }

    @Override
    public void turnAway() {
        requireNonNull(link).send(new Frame.Reject(SoftHandshake.REJECT_NO_RESOURCES, Frame.NO_BYTES));
    }

    @Override
    public boolean awaitsPeer() {
        return id == null
                || (id.state == State.CONNECTING && !reachedListener)
                || id.state == State.ACCEPTED
                || (transport != null && (transport.requester.awaitsPeer() || transport.responder.isInsideMessage()));
    }

    @Override
    public void lost(PeerLink.Loss loss) {
        if (id != null) {
            if (id.state == State.CONNECTED && transport != null) {
                transport.failQueuePair();
            }
            id.handshake.linkLost(reachedListener, loss == PeerLink.Loss.STALLED);
        }
        stopTraffic();
    }

    private static void check(HandshakeParams params, HandshakeMessage message, boolean datagrams) {
        int depth = Math.max(params.responderResources(), params.initiatorDepth());
        ProtocolViolation.unless(depth <= DeviceState.MAX_READS, "a depth is too great");
        ProtocolViolation.unless(params.number() >>> 24 == 0, "a queue pair number has more than 24 bits");
        message.check(datagrams, params.data());
    }
}
