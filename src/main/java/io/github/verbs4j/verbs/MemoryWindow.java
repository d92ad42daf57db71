package io.github.verbs4j.verbs;

import java.lang.foreign.MemorySegment;

/**
 * Remote access to part of a region, under a key that can be revoked without a system call ({@code struct ibv_mw}).
 * Bind it by posting {@link SendRequest#bind}.
 *
 * <p>Thread-safe. It closes with the region that it was last bound to and, if it is of type 2, with any queue pair
 * that has bound it. After a failed bind it also closes with the region that it really is bound to.
 */
public final class MemoryWindow implements RdmaResource {
    final MemoryWindowNode node;
    private final ProtectionDomain domain;

    MemoryWindow(ProtectionDomain domain, MemoryWindowNode node) {
        this.domain = domain;
        this.node = node;
        node.collectAfter(this);
    }

    /** Returns the domain that this window was made from. */
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    /** Returns the window's type. */
    public WindowType type() {
        return node.type;
    }

    /**
     * Returns the range and key of the bind posted last. A send posted after that bind, on the same queue pair, may
     * carry it at once.
     *
     * @throws IllegalStateException if no bind has been posted
     */
    public RemoteRegion remote() {
        node.requireOpen();
        MemoryWindowNode.Binding binding = node.binding();
        if (binding == null) {
            throw new IllegalStateException(node + " is not bound; post a SendRequest.bind first");
        }
        return binding.remote();
    }

    /** Forgets the bind posted last. Call it when that bind's completion failed, as the device keeps the older key. */
    public void revertBind() {
        node.useForQuery(this, "MemoryWindow.revertBind").run(() -> {
            synchronized (node.lock) {
                node.revert();
            }
        });
    }

    /** Returns the {@code struct ibv_mw *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Revokes and frees the window ({@code ibv_dealloc_mw}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        MemoryWindowNode.Binding binding = node.binding();
        return "MemoryWindow[" + DeviceNode.describe(node) + ", " + type() + ", "
                + (binding == null ? "unbound" : binding.remote()) + "]";
    }
}
