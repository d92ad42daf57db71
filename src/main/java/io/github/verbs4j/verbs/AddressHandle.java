package io.github.verbs4j.verbs;

import java.lang.foreign.MemorySegment;

/**
 * A destination for datagrams ({@code struct ibv_ah}).
 *
 * <p>Thread-safe. Keep it open until the sends that name it have completed, or they may fail. If it is dropped
 * unclosed, it stays until its protection domain has no queues left.
 */
public final class AddressHandle implements RdmaResource {
    final AddressHandleNode node;
    private final ProtectionDomain domain;
    private final AddressVector address;

    AddressHandle(ProtectionDomain domain, AddressVector address, AddressHandleNode node) {
        this.domain = domain;
        this.address = address;
        this.node = node;
        node.collectAfter(this);
    }

    /** Returns the domain that this handle was made from. */
    public ProtectionDomain protectionDomain() {
        return domain;
    }

    /** Returns the address that this handle was made from. */
    public AddressVector address() {
        return address;
    }

    /** Returns the {@code struct ibv_ah *} for a vendor library. Nothing checks its use, and closing frees it. */
    public MemorySegment unsafeNativeHandle() {
        node.exposed = true;
        return node.unsafeHandle();
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Frees the handle ({@code ibv_destroy_ah}). */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "AddressHandle[" + address + (isOpen() ? "]" : ", closed]");
    }
}
