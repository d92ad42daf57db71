package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.os.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * A completion as a {@link CompletionHandler} sees it, read in place from the poll's buffer. The view is reused:
 * it is valid only until the handler returns, and only on that thread. Keep a {@link #copy()} instead.
 */
public final class CompletionView extends CompletionFields {
    static final int CAPACITY = 64;
    private static final VarHandle CLAIMED;

    static {
        try {
            CLAIMED = MethodHandles.lookup().findVarHandle(CompletionView.class, "claimed", boolean.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("claimed", e);
        }
    }

    // A poll fills the buffer while it holds the queue's guard, releases that, and then points this at each record.
    final long firstRecord;
    final long recordBytes;

    @SuppressWarnings("FieldCanBeLocal") // Keeps the records allocated.
    private final MemorySegment buffer;

    private long record;
    private int used;

    @SuppressWarnings("UnusedVariable") // Read through CLAIMED.
    private boolean claimed;

    @Nullable
    CompletionView spare;

    // The range of records to deliver. If a handler throws, the view stays claimed until the rest have been delivered.
    int deliveryStart;
    int deliveryEnd;
    volatile boolean undelivered;

    CompletionView(CompletionFormat format) {
        super(format);
        recordBytes = format.recordBytes();
        buffer = Arena.ofAuto().allocate(CAPACITY * recordBytes, 64);
        firstRecord = buffer.address();
        record = firstRecord;
    }

    /** Returns this view, or a spare if a handler is still using it. Only concurrent or nested polls add spares. */
    CompletionView firstFree() {
        CompletionView view = this;
        while (!view.isFree()) {
            if (view.spare == null) {
                view.spare = new CompletionView(format);
            }
            view = view.spare;
        }
        return view;
    }

    boolean isFree() {
        return !(boolean) CLAIMED.getAcquire(this);
    }

    /** Notes how many records the next {@link #clear} must zero. */
    void used(int count) {
        used = count;
    }

    void clear() {
        for (long offset = 0; offset < used * recordBytes; offset += Long.BYTES) {
            Memory.putLong(firstRecord + offset, 0);
        }
    }

    void claim() {
        claimed = true;
    }

    void release() {
        CLAIMED.setRelease(this, false);
    }

    void moveTo(long address) {
        long nextId = Memory.getLong(address, Layouts.WC_ID);
        int nextStatus = Memory.getInt(address, Layouts.WC_STATUS);
        record = address;
        id = nextId;
        statusCode = nextStatus;
    }

    /** Returns an immutable copy. */
    @Override
    public Completion copy() {
        try {
            long[] words = new long[(int) (recordBytes / Long.BYTES)];
            for (int i = 0; i < words.length; i++) {
                words[i] = Memory.getLong(record, (long) i * Long.BYTES);
            }
            return new Completion(words, format);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Returns this view if the request succeeded.
     *
     * @throws FailedCompletionException if it did not
     */
    @Override
    public CompletionView orThrow() {
        requireSuccess();
        return this;
    }

    @Override
    int intAt(long offset) {
        try {
            return Memory.getInt(record, offset);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    long longAt(long offset) {
        try {
            return Memory.getLong(record, offset);
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
