package io.github.verbs4j.verbs;

import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.ToIntFunction;

/** Decodes C enums and flags. Values from a newer library never fail. */
final class Codes {
    /** The last index of a table, which stands for every code that is out of range. */
    private static final int BEYOND = 255;

    private Codes() {}

    /** For decoding on the data path, by {@link #index}. */
    static <E> E[] table(E[] values, ToIntFunction<E> codeOf, E otherwise) {
        E[] table = Arrays.copyOf(values, BEYOND + 1);
        for (int code = 0; code <= BEYOND; code++) {
            table[code] = decode(values, codeOf, code, otherwise);
        }
        return table;
    }

    static int index(int code) {
        return code < 0 ? BEYOND : Math.min(code, BEYOND);
    }

    static <E> E decode(E[] values, ToIntFunction<E> codeOf, int code, E otherwise) {
        for (E value : values) {
            if (codeOf.applyAsInt(value) == code) {
                return value;
            }
        }
        return otherwise;
    }

    static <E extends Enum<E>> Set<E> decodeBits(Class<E> type, ToIntFunction<E> bitOf, long mask) {
        Set<E> set = EnumSet.allOf(type);
        set.removeIf(value -> (bitOf.applyAsInt(value) & mask) == 0);
        return Collections.unmodifiableSet(set);
    }
}
