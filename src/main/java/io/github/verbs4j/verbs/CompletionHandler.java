package io.github.verbs4j.verbs;

/**
 * Takes completions from {@link CompletionQueue#poll(CompletionHandler, int)}, on the polling thread. No lock is
 * held, so it may post, poll and close. If it throws, its completion counts as handled and the next poll delivers
 * the ones after it.
 */
@FunctionalInterface
public interface CompletionHandler {
    /** Handles one completion, which is valid until this method returns. */
    void onCompletion(CompletionView completion);
}
