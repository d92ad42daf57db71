package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.QueuePairOwner;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Loaded by {@link VerbsAccess}. */
final class CmAccess implements VerbsAccess {
    @Override
    public FabricNode node(Fabric fabric) {
        return fabric.node;
    }

    @Override
    public Context sharedContext(Fabric fabric, long address, @Nullable InetAddress local) {
        return fabric.sharedContext(address, local);
    }

    @Override
    public QueuePair createQueuePair(
            ProtectionDomain domain, QueuePairSpec spec, QueuePairOwner owner, Object ownerHandle) {
        return new QueuePairFactory(domain, spec).createFor(owner, ownerHandle);
    }

    @Override
    public QueuePair createTarget(XrcDomain domain, QueuePairOwner owner, Object ownerHandle) {
        return XrcTargets.createFor(domain, owner, ownerHandle);
    }

    @Override
    public QueuePairOwner.@Nullable Owned findQueuePair(FabricNode fabric, MemorySegment context, int number) {
        String device = new Device(fabric, ibv_context.device(context)).name();
        return AsyncEvents.tracked()
                .filter(QueuePairNode.class::isInstance)
                .map(QueuePairNode.class::cast)
                .filter(found -> found.number == number
                        && found.fabric.equals(fabric)
                        && !found.isManaged()
                        && found.context.device.name().equals(device))
                .findAny()
                .orElse(null);
    }

    @Override
    public AddressVector readAddress(MemorySegment struct) {
        return AddressVector.read(struct);
    }

    @Override
    public QueuePairAttributes readAttributes(MemorySegment struct, int mask) {
        return QueuePairAttributes.read(struct, mask & QueuePairField.KNOWN);
    }

    @Override
    public Waitable waitable(CompletionChannel channel) {
        return new Waitable(channel.node.signal, channel.node.pump);
    }

    @Override
    public Waitable waitable(Context context) {
        return new Waitable(context.node.events.signal, context.node.events.pump());
    }
}
