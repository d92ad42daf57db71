package io.github.verbs4j.internal.util;

import java.util.Optional;
import java.util.OptionalInt;

/** The system properties by which an operator steers the choices that verbs4j otherwise makes by itself. */
public final class Preferences {
    public static final String DEVICE = "verbs4j.device";
    public static final String PORT = "verbs4j.port";
    public static final String GID_INDEX = "verbs4j.gidIndex";

    private Preferences() {}

    public static Optional<String> device() {
        String name = System.getProperty(DEVICE, "").strip();
        return name.isEmpty() ? Optional.empty() : Optional.of(name);
    }

    public static OptionalInt port(String device) {
        return number(PORT, device);
    }

    public static OptionalInt gidIndex(String device) {
        return number(GID_INDEX, device);
    }

    /** A misspelt value is refused, since it would otherwise turn the setting off unnoticed. */
    public static boolean flag(String property) {
        String text = System.getProperty(property, "false").strip();
        if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
            throw new IllegalArgumentException("-D" + property + " is \"" + text + "\", but must be true or false");
        }
        return Boolean.parseBoolean(text);
    }

    /** A port or an index means something only on the device that was named, if one was. */
    private static OptionalInt number(String property, String device) {
        String text = System.getProperty(property, "").strip();
        if (text.isEmpty() || !device().orElse(device).equals(device)) {
            return OptionalInt.empty();
        }
        try {
            return OptionalInt.of(Integer.parseInt(text));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("-D" + property + " is \"" + text + "\", but must be a whole number", e);
        }
    }
}
