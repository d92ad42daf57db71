package io.github.verbs4j.internal.binding;

import io.github.verbs4j.internal.abi.ibv_context;
import io.github.verbs4j.internal.abi.verbs_context;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.Platform;

/** Finds the function pointers that a provider keeps in a context or in an object made from one. */
public final class Slots {
    private Slots() {}

    /** The distance from the context or object to a function's slot. Those of the verbs_context precede the context. */
    public static long offset(Call call, Platform platform) {
        return switch (call.home()) {
            case IBV_CONTEXT_OPS -> ibv_context.ops$offset() + call.slotOffset();
            case VERBS_CONTEXT -> call.slotOffset() - verbs_context.context$offset();
            case IBV_DM, IBV_WQ -> call.slotOffset();
            default -> platform.pastMutex(call.slotOffset());
        };
    }

    /** The function's address, or zero if the slot is empty or an older library's struct lacks it. */
    static long read(long owner, Call call) {
        Platform platform = Platform.current();
        long offset = offset(call, platform);
        if (call.home() == Home.VERBS_CONTEXT) {
            boolean extended = Memory.getLong(owner + platform.pastMutex(ibv_context.abi_compat$offset())) == -1L;
            long sizeField = owner + verbs_context.sz$offset() - verbs_context.context$offset();
            if (!extended || Memory.getLong(sizeField) < platform.pastMutex(ibv_context.sizeof()) - offset) {
                return 0;
            }
        }
        return Memory.getLong(owner + offset);
    }
}
