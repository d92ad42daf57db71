package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.EFADV_QP_DRIVER_TYPE_SRD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QP_INIT_ATTR_PD;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
import static io.github.verbs4j.internal.abi.Abi.MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.efadv_qp_init_attr;
import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.abi.mlx5dv_qp_init_attr;
import io.github.verbs4j.internal.binding.ProcessSettings;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.binding.SharedLibraries;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.ContextOps;
import io.github.verbs4j.internal.calls.Libmlx5;
import io.github.verbs4j.internal.lifetime.Creation;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.CmContextHold;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.QueuePairOwner;
import io.github.verbs4j.verbs.internal.ResourceNode;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_context}: one that verbs4j opened, or one that belongs to librdmacm. */
final class ContextNode extends ResourceNode {
    final Device device;
    final DeviceQueries queries;
    final DeviceAttributes limits;
    final int completionVectors;
    final Provider provider;
    final AsyncEvents events;
    final StaleCompletions staleCompletions;
    final DirectPath direct;
    final Set<SendQueue> rawSendQueues = ConcurrentHashMap.newKeySet();

    /** Null unless the provider is a libmlx5 that has {@code mlx5dv_create_qp} and {@code mlx5dv_init_obj}. */
    final @Nullable Libmlx5 mlx5;

    /** Null unless the context is librdmacm's. */
    private final @Nullable CmContextHold hold;

    private final Object channelLock = new Object();
    private @Nullable CompletionChannelNode defaultChannel;
    private boolean coversSiwOffset;

    private ContextNode(FabricNode fabric, MemorySegment struct, Device device, @Nullable CmContextHold hold) {
        super(fabric, ResourceKind.CONTEXT, struct, "the context of " + device.name());
        this.device = device;
        this.hold = hold;
        queries = new DeviceQueries(fabric, struct, device.name());
        limits = queries.device();
        completionVectors = ibv_context.num_comp_vectors(struct);
        provider = fabric.backend.provider(address());
        mlx5 = provider == Provider.MLX5 ? SharedLibraries.bindMlx5(address(), VerbsErrors::translate) : null;
        direct = new DirectPath(this);
        if (provider == Provider.SIW) {
            SiwRingOffset.cover(fabric, struct);
            coversSiwOffset = true;
        }
        staleCompletions = new StaleCompletions(provider);
        events = new AsyncEvents(this);
        dependOn(fabric);
    }

    static ContextNode open(FabricNode fabric, MemorySegment device) {
        return Creation.of(
                List.of(fabric),
                () -> fabric.verbs.openDevice(device),
                fabric.verbs::closeDevice,
                struct -> new ContextNode(fabric, struct, new Device(fabric, device), null));
    }

    static ContextNode borrow(FabricNode fabric, MemorySegment struct, @Nullable InetAddress local) {
        CmContextHold hold = CmContextHold.of(fabric, struct, local);
        try {
            return new ContextNode(fabric, struct, new Device(fabric, ibv_context.device(struct)), hold);
        } catch (RuntimeException | Error e) {
            CloseStack.undoAfter(e, hold::close);
            throw e;
        }
    }

    boolean isBorrowed() {
        return hold != null;
    }

    /** Returns the exception for a feature that the device lacks. Its message is the device name, then {@code detail}. */
    VerbsException unsupported(Call call, String detail) {
        return VerbsErrors.unsupported(call, device.name() + " " + detail);
    }

    void requireAtMost(String name, long value, long deviceLimit) {
        Require.deviceLimit(name, value, deviceLimit, device.name());
    }

    @Override
    public boolean isUsersOwn() {
        return !isBorrowed();
    }

    /** The key by which {@link ContextOps} knows the function in one of this context's slots. */
    long keyOf(Call call, boolean critical) {
        return ContextOps.keyOf(fabric.backend, address(), call, critical);
    }

    /** Makes a queue pair from an {@code ibv_qp_init_attr_ex}, through its connection id if it has one. */
    MemorySegment createQueuePair(MemorySegment attributes, @Nullable QueuePairOwner owner) {
        if (owner != null) {
            return owner.createQueuePair(attributes);
        }

        if (mlx5 != null) {
            return createMlx5QueuePair(mlx5, attributes);
        }
        return provider == Provider.MLX5
                ? ProcessSettings.withoutScatterToCqe(() -> createPortably(attributes))
                : createPortably(attributes);
    }

    /**
     * Creates it with scatter-to-CQE off. By default the NIC puts a small message into its CQE, and the poll copies it to
     * the receive's address with no check of the key. That would write to a closed region's pages, or use an IOVA as a
     * pointer.
     */
    private MemorySegment createMlx5QueuePair(Libmlx5 library, MemorySegment attributes) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment options = mlx5dv_qp_init_attr.allocate(arena);
            mlx5dv_qp_init_attr.comp_mask(options, MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS());
            mlx5dv_qp_init_attr.create_flags(options, MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE());
            return library.mlx5dvCreateQp(struct(), attributes, options);
        }
    }

    /** The device must have SRD. */
    MemorySegment createSrdQueuePair(MemorySegment attributes, int serviceLevel) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment options = efadv_qp_init_attr.allocate(arena);
            efadv_qp_init_attr.driver_qp_type(options, EFADV_QP_DRIVER_TYPE_SRD());
            efadv_qp_init_attr.sl(options, (byte) serviceLevel);
            return requireNonNull(queries.efa).createQpEx(struct(), attributes, options, (int) options.byteSize());
        }
    }

    /** The classic struct is a prefix of the extended one, which the header's own inline function relies on too. */
    private MemorySegment createPortably(MemorySegment attributes) {
        return ibv_qp_init_attr_ex.comp_mask(attributes) == IBV_QP_INIT_ATTR_PD()
                ? fabric.verbs.createQp(ibv_qp_init_attr_ex.pd(attributes), attributes)
                : fabric.verbs.createQpEx(struct(), attributes);
    }

    /** Waits out every post that could be reading the start of a raw frame. Memory may be freed only after that. */
    void awaitRawPosts() {
        VarHandle.fullFence();
        for (SendQueue queue : rawSendQueues) {
            queue.exclusively(() -> {});
        }
    }

    /** Queues made with no channel share this one, so a thousand of them cost one descriptor. */
    CompletionChannelNode defaultChannel() {
        synchronized (channelLock) {
            if (defaultChannel == null) {
                defaultChannel = CompletionChannelNode.create(this, false);
            }
            return defaultChannel;
        }
    }

    @Override
    protected void beginClosing() {
        events.close();
    }

    @Override
    protected void destroy() {
        events.end();
        if (coversSiwOffset) {
            try {
                SiwRingOffset.uncover(fabric, struct());
            } catch (VerbsException e) {
                // Closing the device destroys that queue too.
            }
            coversSiwOffset = false;
        }
        if (hold != null) {
            hold.close();
        } else {
            fabric.verbs.closeDevice(struct());
        }
    }
}
