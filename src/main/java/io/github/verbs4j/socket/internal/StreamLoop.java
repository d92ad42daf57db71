package io.github.verbs4j.socket.internal;

import io.github.verbs4j.cm.CmEvent;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.Selection;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.VerbsException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What all streams and acceptors of a fabric share: an event channel, a completion channel for each device, and two
 * threads. All of it ends with the last member, or with the fabric.
 *
 * <p>Making and destroying a connection takes milliseconds, and can block in a driver. So that is done on one thread,
 * and completions are served on the other.
 */
final class StreamLoop {
    /** A stream or an acceptor. */
    interface Member {
        /** On the connection thread. */
        void onEvent(CmEvent event);

        /** On the connection thread: does whatever the member's state calls for. It may run at any time. */
        void maintain();

        /** No more events will come, and all the member's resources are about to be closed. */
        void onLoopEnded(Failure why);

        /** The loop's channels have failed and are closed. The fabric lives on, so it frees nothing else. */
        default void freeRemains() {}
    }

    private static final Object LOCK = new Object();

    // Guarded by LOCK.
    private static final Map<Fabric, StreamLoop> BY_FABRIC = new HashMap<>();

    final Fabric fabric;
    final EventChannel events;
    final SelectorThread connections =
            new SelectorThread("verbs4j-stream-connections", this::dispatch, this::recoverConnections);
    final SelectorThread completions =
            new SelectorThread("verbs4j-stream-completions", this::dispatch, this::recoverCompletions);
    final Map<CompletionQueue, StreamState> streams = new ConcurrentHashMap<>();

    private final CloseHook hook;
    private final Set<Member> members = ConcurrentHashMap.newKeySet();
    private final Map<Context, CompletionChannel> channels = new ConcurrentHashMap<>();

    // Guarded by LOCK.
    private int holds;

    private volatile boolean ended;

    private StreamLoop(Fabric fabric) {
        this.fabric = fabric;
        events = EventChannel.open(fabric);
        hook = CloseHook.beforeClosing(fabric, () -> end(Failure.FABRIC_CLOSED));
    }

    /** Returns the fabric's loop, with a hold that the caller must {@link #release}. */
    static StreamLoop acquire(Fabric fabric) {
        StreamLoop created = null;
        try {
            synchronized (LOCK) {
                StreamLoop loop = BY_FABRIC.get(fabric);
                if (loop == null) {
                    created = new StreamLoop(fabric);
                    created.connections.selector.add(created.events);
                    created.connections.start();
                    created.completions.start();
                    BY_FABRIC.put(fabric, created);
                    loop = created;
                    created = null;
                }
                loop.holds++;
                return loop;
            }
        } finally {
            if (created != null) {
                created.stop();
            }
        }
    }

    void release() {
        synchronized (LOCK) {
            if (--holds > 0 || !BY_FABRIC.remove(fabric, this)) {
                return;
            }
        }
        stop();
    }

    /** The member holds the loop until it leaves. */
    void join(Member member) {
        synchronized (LOCK) {
            members.add(member);
            holds++;
        }
        if (ended) {
            member.onLoopEnded(Failure.FABRIC_CLOSED);
        }
    }

    boolean hasEnded() {
        return ended;
    }

    void leave(Member member) {
        if (members.remove(member)) {
            release();
        }
    }

    private void end(Failure why) {
        synchronized (LOCK) {
            ended = true;
            BY_FABRIC.remove(fabric, this);
        }
        members.forEach(member -> member.onLoopEnded(why));
        stop();
    }

    private void stop() {
        hook.cancel();
        connections.selector.close();
        completions.selector.close();
        closeOrLog(events);
        channels.values().forEach(StreamLoop::closeOrLog);
    }

    /** What the device refuses to destroy stays with the fabric, whose close tries again and reports it. */
    static void closeOrLog(RdmaResource resource) {
        try {
            resource.close();
        } catch (VerbsException e) {
            Log.LOGGER.error("Closing {} failed", resource, e);
        }
    }

    /** On the connection thread. */
    CompletionChannel channelOf(Context context) {
        CompletionChannel channel = channels.get(context);
        if (channel == null) {
            channel = context.createCompletionChannel();
            try {
                completions.selector.add(channel);
                channels.put(context, channel);
            } catch (RuntimeException | Error e) {
                channel.close();
                throw e;
            }
        }
        return channel;
    }

    private void dispatch(Selection selection) {
        if (selection instanceof Selection.Completions(CompletionQueue queue)) {
            StreamState stream = streams.get(queue);
            if (stream != null) {
                stream.onNotified();
            }
        } else if (selection instanceof Selection.Cm(CmEvent event)) {
            dispatch(event);
        }
    }

    private static void dispatch(CmEvent event) {
        CmId id = event instanceof CmEvent.ConnectRequested request ? request.listener() : event.id();
        id.attachment(Member.class).ifPresent(member -> member.onEvent(event));
    }

    private void recoverConnections() {
        try {
            connections.selector.add(events);
        } catch (VerbsException e) {
            end(Failure.local("get connection events", e));
            members.forEach(Member::freeRemains);
            return;
        }
        members.forEach(Member::maintain);
    }

    /** A selector drops a source that has failed, and refuses to take it again. */
    private void recoverCompletions() {
        channels.forEach((context, channel) -> {
            try {
                completions.selector.add(channel);
            } catch (VerbsException e) {
                channels.remove(context);
                streams.values().stream()
                        .filter(stream -> stream.connection.uses(channel))
                        .forEach(stream -> stream.onFailed(Failure.reset("the device failed", e)));
                closeOrLog(channel);
            }
        });
        for (StreamState stream : streams.values()) {
            stream.onNotified();
            stream.connection.maintainWithin(0);
        }
    }
}
