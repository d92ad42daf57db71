package io.github.verbs4j.internal.events;

import static io.github.verbs4j.internal.abi.Abi.EPOLLIN;
import static io.github.verbs4j.internal.abi.Abi.EPOLL_CLOEXEC;
import static io.github.verbs4j.internal.abi.Abi.EPOLL_CTL_ADD;
import static io.github.verbs4j.internal.abi.Abi.EPOLL_CTL_DEL;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.internal.abi.epoll_data;
import io.github.verbs4j.internal.abi.epoll_event;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Os;
import io.github.verbs4j.internal.os.Platform;
import io.github.verbs4j.internal.os.ReadyDescriptor;
import io.github.verbs4j.internal.util.CloseStack;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A level-triggered epoll set, which Java can make ready too. Its calls throw {@link CallFailure}. */
public final class Epoll {
    private static final int BATCH = 64;

    private final long dataOffset = Platform.current().epollDataOffset();
    private final long eventBytes = dataOffset + epoll_data.sizeof();
    private final int epoll = Os.LIBC.epollCreate1(EPOLL_CLOEXEC());
    private final ReadyDescriptor fromJava;

    public Epoll() {
        try {
            fromJava = new ReadyDescriptor();
        } catch (CallFailure e) {
            throw CloseStack.undoAfter(e, () -> Os.LIBC.close(epoll));
        }
        try {
            add(fromJava.fd);
        } catch (CallFailure e) {
            throw CloseStack.undoAfter(e, this::close);
        }
    }

    /** It is readable while a member is, or the set {@linkplain #setReady is ready}. */
    public int fileDescriptor() {
        return epoll;
    }

    public void add(int fd) {
        control(EPOLL_CTL_ADD(), fd, Errno.EEXIST);
    }

    void remove(int fd) {
        control(EPOLL_CTL_DEL(), fd, Errno.ENOENT);
    }

    /** It ignores {@code alreadyDone}, so that a change can be repeated after an Error. */
    private void control(int operation, int fd, Errno alreadyDone) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment event = arena.allocate(eventBytes, Long.BYTES);
            epoll_event.events(event, EPOLLIN());
            event.set(JAVA_INT, dataOffset, fd);
            Os.LIBC.epollCtl(epoll, operation, fd, event);
        } catch (CallFailure failure) {
            if (failure.errno() != alreadyDone.code()) {
                throw failure;
            }
        }
    }

    /** Returns some of the readable descriptors, which take turns if there are many. */
    int[] await(int millis) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment events = arena.allocate(BATCH * eventBytes, Long.BYTES);
            int[] readable = new int[Os.LIBC.epollWait(epoll, events, BATCH, millis)];
            for (int i = 0; i < readable.length; i++) {
                readable[i] = events.get(JAVA_INT, i * eventBytes + dataOffset);
            }
            return readable;
        } catch (CallFailure failure) {
            if (failure.errno() != Errno.EINTR.code()) {
                throw failure;
            }
            return new int[0];
        }
    }

    /** While the set is ready, waits return at once. For one thread at a time. */
    public void setReady(boolean ready) {
        fromJava.set(ready);
    }

    /** May be called again after an Error. */
    public void close() {
        fromJava.close();
        Os.LIBC.close(epoll);
    }
}
