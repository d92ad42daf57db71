package io.github.verbs4j.internal.lifetime;

/** Enters a {@link QueueGuard} as a post or a poll does. */
public final class Guards {
    private Guards() {}

    /** Runs {@code action} inside {@code guard}, and returns whether the thread entered with a bias. */
    public static boolean runGuarded(QueueGuard guard, Runnable action) {
        Bias entered = guard.tryEnterAnyBias();
        if (entered == null) {
            guard.runIfOpen(action);
            return false;
        }
        try {
            action.run();
            return true;
        } finally {
            QueueGuard.exit(entered);
        }
    }

    /** Returns whether the current thread was granted a bias within 1,000 entries. */
    public static boolean acquireBias(QueueGuard guard) {
        for (int i = 0; i < 1000; i++) {
            if (runGuarded(guard, () -> {})) {
                return true;
            }
        }
        return false;
    }
}
