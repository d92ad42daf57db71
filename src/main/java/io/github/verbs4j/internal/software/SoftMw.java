package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_LOCAL_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_MW_BIND;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_ATOMIC;
import static io.github.verbs4j.internal.abi.Abi.IBV_ACCESS_REMOTE_WRITE;
import static io.github.verbs4j.internal.abi.Abi.IBV_MW_TYPE_2;

import io.github.verbs4j.internal.abi.ibv_mw;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_mw}. While it is bound its region cannot be destroyed, nor, for type 2, its queue pair. */
final class SoftMw extends SoftObject {
    final SoftPd domain;
    final boolean type2;
    int key;
    int access;
    long start;
    long length;

    @Nullable
    SoftMr region;

    @Nullable
    SoftQp queuePair;

    SoftMw(SoftPd domain, int type) {
        super(domain.device, ibv_mw.sizeof());
        this.domain = domain;
        type2 = type == IBV_MW_TYPE_2();
        key = KeyTable.issue(this);
        use(domain);
        ibv_mw.context(struct, domain.context.struct);
        ibv_mw.pd(struct, domain.struct);
        ibv_mw.rkey(struct, key);
        ibv_mw.handle(struct, handle);
        ibv_mw.type(struct, type);
    }

    static @Nullable SoftMw withKey(int key) {
        return KeyTable.candidate(key) instanceof SoftMw window && window.key == key ? window : null;
    }

    /** Runs a bind request, which names the window by its present key. Returns whether it was allowed. */
    static boolean bind(SoftQp through, Wqe request) {
        SoftMw window = withKey(request.word);
        SoftMr target = SoftMr.withKey(request.remoteKey);
        if (window == null
                || window.domain != through.domain
                || (window.type2 && (window.region != null || request.bindLength == 0))) {
            return false;
        }
        boolean peersWrite = (request.bindAccess & (IBV_ACCESS_REMOTE_WRITE() | IBV_ACCESS_REMOTE_ATOMIC())) != 0;
        int needed = IBV_ACCESS_MW_BIND() | (peersWrite ? IBV_ACCESS_LOCAL_WRITE() : 0);
        if (target == null
                || target.domain != window.domain
                || (target.access & needed) != needed
                || !SoftMr.covers(target.iova, target.length, request.remoteAddress, request.bindLength)) {
            return false;
        }
        window.unbind();
        window.key = (window.key & ~0xFF) | (request.bindKey & 0xFF);
        if (request.bindLength > 0) {
            window.access = request.bindAccess;
            window.start = request.remoteAddress;
            window.length = request.bindLength;
            window.region = target;
            window.use(target);
            if (window.type2) {
                window.queuePair = through;
                window.use(through);
            }
        }
        return true;
    }

    static boolean invalidate(int key, @Nullable SoftPd domain) {
        SoftMw window = withKey(key);
        if (window == null || !window.type2 || window.domain != domain) {
            return false;
        }
        window.unbind();
        return true;
    }

    @Override
    protected void release() {
        KeyTable.withdraw(key, this);
    }

    private void unbind() {
        if (region != null) {
            stopUsing(region);
        }
        if (queuePair != null) {
            stopUsing(queuePair);
        }
        region = null;
        queuePair = null;
    }
}
