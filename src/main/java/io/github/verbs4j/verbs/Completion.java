package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Layouts;
import java.lang.foreign.MemorySegment;

/**
 * The outcome of one work request ({@code struct ibv_wc}). Immutable.
 *
 * <p>A failed completion defines only its id, status, vendor error and queue pair number. Its other getters throw
 * {@link IllegalStateException}, so put what you need to know about a request into its id.
 */
public final class Completion extends CompletionFields {
    private final long[] words;

    Completion(long[] words, CompletionFormat format) {
        super(format);
        this.words = words;
        id = longAt(Layouts.WC_ID);
        statusCode = intAt(Layouts.WC_STATUS);
    }

    /**
     * Returns this completion if it succeeded.
     *
     * @throws FailedCompletionException if it did not
     */
    @Override
    public Completion orThrow() {
        requireSuccess();
        return this;
    }

    /** Returns this completion, which is immutable already. */
    @Override
    public Completion copy() {
        return this;
    }

    MemorySegment struct() {
        return MemorySegment.ofArray(words).asSlice(0, Layouts.WC_BYTES);
    }

    @Override
    int intAt(long offset) {
        // Both supported platforms are little-endian.
        return (int) (longAt(offset) >>> (offset % Long.BYTES * Byte.SIZE));
    }

    @Override
    long longAt(long offset) {
        return words[(int) (offset / Long.BYTES)];
    }
}
