package io.github.verbs4j.internal.os;

import static io.github.verbs4j.internal.abi.Abi.EFD_CLOEXEC;
import static io.github.verbs4j.internal.abi.Abi.EFD_NONBLOCK;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.github.verbs4j.internal.calls.CallFailure;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** An eventfd that is readable while a condition in Java holds. Its owner keeps it to one thread at a time. */
public final class ReadyDescriptor {
    private final MemorySegment counter = Arena.ofAuto().allocate(JAVA_LONG);
    public final int fd = Os.LIBC.eventfd(0, EFD_CLOEXEC() | EFD_NONBLOCK());
    private boolean ready;
    private boolean closed;

    /** If it stays set, an Error has left it unknown whether the last change was made. */
    private boolean changing;

    public void set(boolean now) {
        if (closed || (now == ready && !changing)) {
            return;
        }
        changing = true;
        try {
            counter.set(JAVA_LONG, 0, 1);
            var _ = now ? Os.LIBC.write(fd, counter, Long.BYTES) : Os.LIBC.read(fd, counter, Long.BYTES);
        } catch (CallFailure failure) {
            if (failure.errno() != Errno.EAGAIN.code()) {
                throw failure;
            }
        }
        ready = now;
        changing = false;
    }

    /** Repeatable. Afterwards {@link #set} does nothing, since the descriptor's number is soon reused. */
    public void close() {
        if (!closed) {
            Os.LIBC.close(fd);
            closed = true;
        }
    }
}
