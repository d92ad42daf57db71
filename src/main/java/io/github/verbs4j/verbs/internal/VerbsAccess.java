package io.github.verbs4j.verbs.internal;

import io.github.verbs4j.internal.events.EventPump;
import io.github.verbs4j.internal.events.Signal;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.XrcDomain;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Gives the package cm access to package-private parts of the package verbs. */
public interface VerbsAccess {
    VerbsAccess INSTANCE = load();

    FabricNode node(Fabric fabric);

    /** The handle of a context that belongs to librdmacm. Give a local address of its device, if one is known. */
    Context sharedContext(Fabric fabric, long address, @Nullable InetAddress local);

    /** The queue pair keeps {@code ownerHandle} reachable. */
    QueuePair createQueuePair(ProtectionDomain domain, QueuePairSpec spec, QueuePairOwner owner, Object ownerHandle);

    QueuePair createTarget(XrcDomain domain, QueuePairOwner owner, Object ownerHandle);

    /** Finds a queue pair that the user made apart from any id, on the device of an {@code ibv_context}. */
    QueuePairOwner.@Nullable Owned findQueuePair(FabricNode fabric, MemorySegment context, int number);

    /** Reads an {@code ibv_ah_attr}. */
    AddressVector readAddress(MemorySegment struct);

    /** Reads an {@code ibv_qp_attr}. */
    QueuePairAttributes readAttributes(MemorySegment struct, int mask);

    /** A source of events: the signal is raised when its pump has moved some into Java. */
    record Waitable(Signal signal, EventPump pump) {}

    Waitable waitable(CompletionChannel channel);

    Waitable waitable(Context context);

    private static VerbsAccess load() {
        try {
            MethodHandles.Lookup verbs = MethodHandles.privateLookupIn(Fabric.class, MethodHandles.lookup());
            Class<?> implementation = verbs.findClass(Fabric.class.getPackageName() + ".CmAccess");
            return (VerbsAccess) verbs.findConstructor(implementation, MethodType.methodType(void.class))
                    .invoke();
        } catch (Throwable t) {
            throw new LinkageError("CmAccess", t);
        }
    }
}
