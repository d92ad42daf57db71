package io.github.verbs4j.internal.lifetime;

/** Gives the test fixtures access to the library's Cleaner, which is package-private. */
public final class CleanerThread {
    private CleanerThread() {}

    /** Runs an action on the Cleaner's thread after the next collection. */
    public static void runAfterCollection(Runnable action) {
        Node.CLEANER.register(new Object(), action);
    }
}
