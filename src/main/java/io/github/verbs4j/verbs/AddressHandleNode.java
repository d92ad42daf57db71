package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_ah_attr;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_ah}. A provider reads it during a post, so closing it first waits for the posts in progress. */
final class AddressHandleNode extends DeviceNode {
    private final ProtectionDomainNode domain;
    /** Where a direct queue finds the handle's address vector, or zero on a device that has no such queues. */
    private final long vector;

    volatile boolean exposed;
    private @Nullable ProtectionDomainNode usableIn;

    private AddressHandleNode(ProtectionDomainNode domain, MemorySegment struct, AddressVector destination) {
        super(
                domain.context,
                ResourceKind.ADDRESS_HANDLE,
                struct,
                "the AH for " + destination.gid().map(Gid::toString).orElse("LID " + destination.lid()));
        this.domain = domain;
        vector = context.direct.hasMlx5dv() ? context.direct.rings().vector(struct) : 0;
        usableIn = domain;
        dependOn(domain);
    }

    static AddressHandleNode create(ProtectionDomainNode domain, AddressVector destination) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_ah_attr.allocate(arena);
            Addressing.write(domain.context, destination, attributes);
            return Creation.of(
                    List.of(domain),
                    () -> domain.fabric.verbs.createAh(domain.struct(), attributes),
                    domain.fabric.verbs::destroyAh,
                    struct -> new AddressHandleNode(domain, struct, destination));
        } catch (VerbsException e) {
            throw VerbsErrors.because(
                    e, VerbsErrors.likely(Call.IBV_CREATE_AH, Errno.of(e.errno())) + "; the address is " + destination);
        }
    }

    /** The pointer, valid until the caller leaves the guard of its send queue. */
    long addressFor(ProtectionDomainNode user) {
        if (usableIn != user) {
            throw isOpen() ? user.foreign(this) : closedError();
        }
        return address();
    }

    /** The address vector, valid for as long. */
    long vectorFor(ProtectionDomainNode user) {
        var _ = addressFor(user);
        return vector;
    }

    @Override
    protected boolean isStillNeeded() {
        // An SRD queue pair answers reads and writes through a handle that no request names.
        return (exposed && domain.hasQueues()) || domain.hasSrd();
    }

    @Override
    protected void collectionDeferred() {
        domain.holdBack(this);
    }

    @Override
    protected void beginClosing() {
        usableIn = null;
        VarHandle.fullFence();
        if (exposed) {
            domain.awaitDatagramPosts();
        }
    }

    @Override
    protected void destroy() {
        fabric.verbs.destroyAh(struct());
    }
}
