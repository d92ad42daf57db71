package io.github.verbs4j.probe;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** What Java believes about the headers, as C source that compiles only if all of it is true. */
final class Claims {
    static final Path HEADER = Path.of("jextract/verbs4j.h").toAbsolutePath();
    static final String INCLUDES = """
            #include "%s"
            #include <stddef.h>
            #include <sys/syscall.h>
            """.formatted(HEADER);

    private final List<String> conditions = new ArrayList<>();

    Claims holds(String condition) {
        conditions.add(condition);
        return this;
    }

    Claims equal(String expression, long value) {
        return holds("(long) (" + expression + ") == " + value + "L");
    }

    Claims sameType(String one, String other) {
        return holds("__builtin_types_compatible_p(" + one + ", " + other + ")");
    }

    static String offset(String type, String field) {
        return "offsetof(" + type + ", " + field + ")";
    }

    static String typeOf(String type, String field) {
        return "__typeof__(((" + type + " *) 0)->" + field + ")";
    }

    boolean isEmpty() {
        return conditions.isEmpty();
    }

    String source() {
        return conditions.stream()
                .map(condition -> "_Static_assert(" + condition + ", \"" + condition + "\");\n")
                .collect(Collectors.joining("", INCLUDES, ""));
    }
}
