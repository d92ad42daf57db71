package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.IBV_XRCD_INIT_ATTR_FD;
import static io.github.verbs4j.internal.abi.Abi.IBV_XRCD_INIT_ATTR_OFLAGS;
import static io.github.verbs4j.internal.abi.Abi.O_CREAT;
import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.abi.ibv_xrcd;
import io.github.verbs4j.internal.abi.ibv_xrcd_init_attr;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Platform;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_xrcd}. Those opened on the same file are one domain. */
final class SoftXrcd extends SoftObject {
    final SoftContext context;
    private final Object identity;

    /** One user's {@code ibv_qp} for a receive queue pair, which lasts until the last of them is destroyed. */
    static final class Target extends SoftObject {
        final SoftQp shared;
        final SoftContext context;

        Target(SoftXrcd domain, SoftQp shared, MemorySegment userContext) {
            super(domain.device, Platform.current().pastMutex(ibv_qp.sizeof()));
            this.shared = shared;
            context = domain.context;
            use(domain);
            use(shared);
            ibv_qp.context(struct, domain.context.struct);
            ibv_qp.qp_num(struct, shared.handle);
            ibv_qp.qp_type(struct, shared.type);
            ibv_qp.qp_context(struct, userContext);
            ibv_qp.handle(struct, handle);
            ibv_qp.state(struct, shared.state);
            shared.targets.add(this);
        }

        @Override
        protected void release() {
            shared.targets.remove(this);
            context.discardEvents(this);
        }

        @Override
        public void destroy() {
            super.destroy();
            if (!shared.isBusy()) {
                shared.destroy();
            }
        }
    }

    private SoftXrcd(SoftContext context, Object identity) {
        super(context.device, ibv_xrcd.sizeof());
        this.context = context;
        this.identity = identity;
        use(context);
        ibv_xrcd.context(struct, context.struct);
    }

    static SoftXrcd open(SoftContext context, MemorySegment attributes) {
        int fd = ibv_xrcd_init_attr.fd(attributes);
        ErrnoException.unlessValid(
                ibv_xrcd_init_attr.comp_mask(attributes) == (IBV_XRCD_INIT_ATTR_FD() | IBV_XRCD_INIT_ATTR_OFLAGS())
                        && (ibv_xrcd_init_attr.oflags(attributes) & O_CREAT()) != 0);
        try {
            Object identity = fd == -1
                    ? new Object()
                    : Files.readAttributes(Path.of("/proc/self/fd/" + fd), BasicFileAttributes.class)
                            .fileKey();
            return new SoftXrcd(context, requireNonNull(identity));
        } catch (IOException e) {
            throw new ErrnoException(Errno.EBADF);
        }
    }

    boolean isSameAs(@Nullable SoftXrcd other) {
        return other != null && identity.equals(other.identity);
    }

    Target openTarget(int number, MemorySegment userContext) {
        if (ObjectTable.withHandle(number) instanceof SoftQp shared && isSameAs(shared.xrcDomain)) {
            return new Target(this, shared, userContext);
        }
        throw new ErrnoException(Errno.EINVAL);
    }
}
