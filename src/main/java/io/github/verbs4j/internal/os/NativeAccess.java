package io.github.verbs4j.internal.os;

import java.lang.foreign.MemorySegment;

/** Whether the JVM lets verbs4j call C. Ask first: a class that is refused while it initialises stays unusable. */
public final class NativeAccess {
    private NativeAccess() {}

    /** A module that was not enabled may still be let through with a warning, so only an attempt can tell. */
    public static boolean isAllowed() {
        try {
            var _ = MemorySegment.NULL.reinterpret(0);
            return true;
        } catch (IllegalCallerException denied) {
            return false;
        }
    }

    /** The JVM option that allows it, for the way that verbs4j was loaded. */
    public static String flag() {
        Module module = NativeAccess.class.getModule();
        return "--enable-native-access=" + (module.isNamed() ? module.getName() : "ALL-UNNAMED");
    }
}
