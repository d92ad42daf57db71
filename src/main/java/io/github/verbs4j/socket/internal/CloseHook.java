package io.github.verbs4j.socket.internal;

import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.os.Log;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/** Runs an action when a fabric closes or a socket is dropped, neither of which the public API announces. */
public final class CloseHook extends Node {
    /** Before all of a fabric's resources. */
    private static final int FIRST_RANK = -1;

    private final Runnable action;
    private volatile boolean cancelled;

    private CloseHook(FabricNode fabric, String name, Runnable action) {
        super(fabric.graph(), FIRST_RANK, MemorySegment.NULL, name);
        this.action = action;
    }

    static CloseHook beforeClosing(Fabric fabric, Runnable action) {
        FabricNode root = VerbsAccess.INSTANCE.node(fabric);
        return root.useForChange(fabric).call(() -> {
            CloseHook hook = new CloseHook(root, "the streams of " + root, action);
            hook.dependOn(root);
            return hook;
        });
    }

    /** Reports a socket that became unreachable while open, and releases it. The callbacks must not refer to it. */
    public static CloseHook afterDropping(Fabric fabric, Object socket, BooleanSupplier isOpen, Runnable release) {
        String name = socket.toString();
        CloseHook hook = new CloseHook(VerbsAccess.INSTANCE.node(fabric), name, () -> {
            boolean leaked = isOpen.getAsBoolean() && fabric.isOpen();
            release.run();
            if (leaked) {
                Log.LOGGER.warn("{} was never closed, and has been aborted", name);
            }
        });
        hook.collectAfter(socket);
        return hook;
    }

    public void cancel() {
        cancelled = true;
        // An action that is running may be what has led here, on this thread or another.
        if (isOpen()) {
            close();
        }
    }

    @Override
    protected void destroy() {
        if (!cancelled) {
            action.run();
        }
    }
}
