package io.github.verbs4j.testing;

import org.jspecify.annotations.Nullable;

/** Sets a system property, and restores its previous value on close. */
public final class SystemProperty implements AutoCloseable {
    private final String name;
    private final @Nullable String previousValue;

    private SystemProperty(String name, String value) {
        this.name = name;
        previousValue = System.setProperty(name, value);
    }

    public static SystemProperty set(String name, String value) {
        return new SystemProperty(name, value);
    }

    @Override
    public void close() {
        if (previousValue == null) {
            System.clearProperty(name);
        } else {
            System.setProperty(name, previousValue);
        }
    }
}
