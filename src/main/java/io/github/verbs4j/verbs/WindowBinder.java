package io.github.verbs4j.verbs;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_mw;
import io.github.verbs4j.internal.abi.ibv_mw_bind;
import io.github.verbs4j.internal.abi.ibv_mw_bind_info;
import io.github.verbs4j.internal.abi.ibv_send_wr;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Posts the bind of a memory window to a send queue, and records it in the window. */
final class WindowBinder {
    private final SendQueue queue;
    private final DeviceNode node;
    private final SendRules rules;
    private final @Nullable ProtectionDomainNode domain;

    WindowBinder(SendQueue queue, SendRules rules, @Nullable ProtectionDomainNode domain) {
        this.queue = queue;
        this.rules = rules;
        this.domain = domain;
        node = queue.node;
    }

    /** The provider reads the window's and the region's C structs, so both are held open. */
    int post(SendRequest request) {
        MemoryWindowNode window = requireNonNull(request.window).node;
        SendRequest.Bind bind = requireNonNull(request.bind);
        MemoryRegionNode region = bind.region().node;
        return node.useForQuery(request, "WindowBinder.post")
                .including(List.of(window, region))
                .call(() -> bindInUse(request, window, bind));
    }

    private int bindInUse(SendRequest request, MemoryWindowNode window, SendRequest.Bind bind) {
        MemoryRegionNode region = bind.region().node;
        synchronized (window.lock) {
            OptionalInt key = postBind(request, window, bind);
            if (key.isEmpty()) {
                return 0;
            }
            region.expose();
            window.bound(new MemoryWindowNode.Binding(
                    new RemoteRegion(region.iova + bind.offset(), bind.length(), key.getAsInt()),
                    region,
                    window.type == WindowType.TYPE_2 ? node : null));
            return 1;
        }
    }

    /** Returns the window's new key, or nothing if the queue is full. */
    private OptionalInt postBind(SendRequest request, MemoryWindowNode window, SendRequest.Bind bind) {
        synchronized (queue) {
            queue.admit();
            rules.requireBind();
            ProtectionDomainNode user = requireNonNull(domain);
            MemoryRegionNode region = bind.region().node;
            if (window.domain != user || region.domain != user) {
                throw user.foreign(window.domain != user ? window : region);
            }
            MemorySegment slot = Memory.at(queue.firstSlot);
            MemorySegment info = slot.asSlice(Layouts.WR_BIND_INFO, ibv_mw_bind_info.sizeof());
            ibv_mw_bind_info.mr(info, region.struct());
            ibv_mw_bind_info.addr(info, region.iova + bind.offset());
            ibv_mw_bind_info.length(info, bind.length());
            ibv_mw_bind_info.mw_access_flags(info, bind.access());
            if (window.type == WindowType.TYPE_1) {
                return bindType1(request, window, info);
            }
            ibv_send_wr.wr_id(slot, request.id);

            ibv_send_wr.num_sge(slot, 0);
            ibv_send_wr.opcode(slot, Opcodes.BIND_MW);
            ibv_send_wr.send_flags(slot, request.flags);
            ibv_send_wr.imm_data(slot, 0);
            Memory.putLong(queue.firstSlot, Layouts.WR_WINDOW, window.address());
            Memory.putInt(queue.firstSlot, Layouts.WR_WINDOW_KEY, window.nextKey());
            return queue.submitFirstSlot() ? OptionalInt.of(window.nextKey()) : OptionalInt.empty();
        }
    }

    private OptionalInt bindType1(SendRequest request, MemoryWindowNode window, MemorySegment info) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment struct = ibv_mw_bind.allocate(arena);
            ibv_mw_bind.wr_id(struct, request.id);
            ibv_mw_bind.send_flags(struct, request.flags);
            ibv_mw_bind.bind_info(struct, info);
            node.fabric.verbs.bindMw(node.struct(), window.struct(), struct);
            return OptionalInt.of(ibv_mw.rkey(window.struct()));
        } catch (VerbsException e) {
            if (e.errno() == Errno.ENOMEM.code()) {
                return OptionalInt.empty();
            }
            throw e;
        }
    }
}
