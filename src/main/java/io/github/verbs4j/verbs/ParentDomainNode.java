package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_parent_domain_init_attr;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.internal.FabricNode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A parent domain: what a queue pair is made in, in place of its protection domain, to be in a thread domain too. It has
 * no handle, and closes after that queue pair.
 */
final class ParentDomainNode extends Node {
    final ThreadDomainNode threads;
    private final FabricNode fabric;

    private ParentDomainNode(ProtectionDomainNode domain, ThreadDomainNode threads, MemorySegment struct) {
        super(domain.graph(), LAST_RANK, struct, "a parent domain of " + domain);
        this.threads = threads;
        fabric = domain.fabric;
        dependOn(domain);
        dependOn(threads);
        closeWithLastDependent();
    }

    /**
     * Null if the queue pair is to be in no thread domain. Providers other than mlx5 never are: some then drop a lock that
     * posts share with polls, which may run on another thread.
     */
    static @Nullable ParentDomainNode forQueuePair(
            ProtectionDomainNode domain, QueuePairSpec spec, CompletionQueueNode sendCq) {
        ThreadDomainNode spare = sendCq.spareRegister;
        if (spare == null && (!spec.threadDomain() || domain.context.provider != Provider.MLX5)) {
            return null;
        }
        if (spare != null
                && !spec.threadDomain()
                && domain.context.direct.ownRegisters.get() >= DirectPath.OWN_REGISTERS) {
            return create(domain, spare);
        }
        ThreadDomainNode threads;
        try {
            threads = ThreadDomainNode.create(domain.context, false);
        } catch (VerbsException noRegisterLeft) {
            threads = spare;
        }
        return threads == null ? null : create(domain, threads);
    }

    private static ParentDomainNode create(ProtectionDomainNode domain, ThreadDomainNode threads) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = ibv_parent_domain_init_attr.allocate(arena);
            ibv_parent_domain_init_attr.pd(attributes, domain.struct());
            ibv_parent_domain_init_attr.td(attributes, threads.struct());
            return Creation.of(
                    List.of(domain, threads),
                    () -> domain.fabric.verbs.allocParentDomain(domain.context.struct(), attributes),
                    domain.fabric.verbs::deallocPd,
                    struct -> new ParentDomainNode(domain, threads, struct));
        }
    }

    @Override
    protected void destroy() {
        fabric.verbs.deallocPd(struct());
    }
}
