package io.github.verbs4j.internal.os;

import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.jspecify.annotations.Nullable;

/**
 * The library's logger. Log4j starts at the first message, so a program with nothing to report never pays for it. No
 * method throws, because callers are often halfway through a change. Arguments are as for Log4j.
 */
public final class Log {
    public static final Log LOGGER = new Log();

    private Log() {}

    public void error(String message, @Nullable Object... arguments) {
        log("ERROR", message, arguments);
    }

    public void warn(String message, @Nullable Object... arguments) {
        log("WARN", message, arguments);
    }

    public void debug(String message, @Nullable Object... arguments) {
        log("DEBUG", message, arguments);
    }

    private static void log(String level, String message, @Nullable Object[] arguments) {
        try {
            // If Log4j started on a full heap, it would be lost to the whole program.
            if (arguments.length == 0 || !(arguments[arguments.length - 1] instanceof OutOfMemoryError)) {
                LogManager.getLogger("io.github.verbs4j").log(Level.valueOf(level), message, arguments);
            }
        } catch (Throwable unlogged) {
            // There is nowhere left to say it.
        }
    }
}
