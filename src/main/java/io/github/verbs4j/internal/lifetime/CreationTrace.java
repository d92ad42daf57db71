package io.github.verbs4j.internal.lifetime;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where a resource was made and closed. Kept only on request, as each stack trace takes microseconds. */
final class CreationTrace {
    static final String PROPERTY = "verbs4j.trackResources";

    private static final String OURS = "io.github.verbs4j.";

    /** A stack trace, shown as the cause of an exception or with a leak. */
    private static final class Site extends Exception {
        private static final long serialVersionUID = 1L;

        Site(String message, @Nullable Site earlier) {
            super(message + " here, by the thread \"" + Thread.currentThread().getName() + "\"", earlier, false, true);
        }
    }

    private final Site creation = new Site("created", null);
    private volatile Site latest = creation;

    void closed() {
        latest = new Site("closed", creation);
    }

    Throwable creation() {
        return creation;
    }

    /** The close, caused by the creation. */
    Throwable latest() {
        return latest;
    }

    /** The frames of the creation, from the public method that the user called. */
    List<StackTraceElement> createdAt() {
        List<StackTraceElement> frames = List.of(creation.getStackTrace());
        int outermost = 0;
        for (int i = 0;
                i < frames.size()
                        && (isOurs(frames.get(i))
                                || frames.get(i).getClassName().startsWith("java."));
                i++) {
            outermost = isOurs(frames.get(i)) ? i : outermost;
        }
        return frames.subList(outermost, frames.size());
    }

    private static boolean isOurs(StackTraceElement frame) {
        String name = frame.getClassName();
        return name.startsWith(OURS + "verbs.")
                || name.startsWith(OURS + "cm.")
                || (name.startsWith(OURS) && name.contains(".internal."));
    }
}
