package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Layouts;

/**
 * How one queue's completions are laid out and flagged.
 *
 * @param fields the {@code wc_flags} that an extended queue was created with, or zero for a classic one
 * @param invalidatedFlag the flag of a receive whose sender invalidated a key
 * @param sendsHaveLength whether the provider writes the length of a send or write
 * @param receivers what the queue's receives belong to
 */
record CompletionFormat(long fields, int invalidatedFlag, boolean sendsHaveLength, Receivers receivers) {
    CompletionFormat(long fields, int invalidatedFlag, boolean sendsHaveLength) {
        this(fields, invalidatedFlag, sendsHaveLength, new Receivers());
    }

    boolean isExtended() {
        return fields != 0;
    }

    long recordBytes() {
        return isExtended() ? Layouts.WC_EXTENDED_BYTES : Layouts.WC_BYTES;
    }
}
