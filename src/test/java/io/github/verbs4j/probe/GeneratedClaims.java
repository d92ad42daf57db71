package io.github.verbs4j.probe;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.abi.pthread_mutex_t;
import io.github.verbs4j.internal.os.Platform;
import java.io.IOException;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.StructLayout;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The sizes, offsets and constants of jextract's output, read from its classes. */
final class GeneratedClaims {
    private static final Pattern TYPE = Pattern.compile("(?m)(^typedef|\\bstruct|\\bunion) (\\w+)(?=$| \\*)");

    /** The header declares it with no members. */
    private static final String OPAQUE = "_compat_ibv_port_attr";

    private final Claims claims = new Claims();
    private final Platform platform;

    private GeneratedClaims(Platform platform) {
        this.platform = platform;
    }

    static Claims constants() throws ReflectiveOperationException {
        Claims claims = new Claims();
        for (Method constant : Abi.class.getDeclaredMethods()) {
            if (Modifier.isPublic(constant.getModifiers())) {
                claims.equal(constant.getName(), ((Number) constant.invoke(null)).longValue());
            }
        }
        return claims;
    }

    /** The C spelling of each type that the allow-list or a declaration names, by the name of its class. */
    static Map<String, String> types() throws IOException {
        String names = Files.readString(Path.of("jextract/allow-list")) + Files.readString(Claims.HEADER);
        return TYPE.matcher(names)
                .results()
                .filter(type -> !type.group(2).equals(OPAQUE))
                .collect(Collectors.toMap(
                        type -> type.group(2),
                        type -> type.group(1).equals("typedef") ? type.group(2) : type.group(),
                        (one, _) -> one));
    }

    /** The layouts with a platform's corrections applied. */
    static Claims structs(Platform platform) throws IOException, ReflectiveOperationException {
        GeneratedClaims generated = new GeneratedClaims(platform);
        for (Map.Entry<String, String> type : types().entrySet()) {
            // The insides of locks differ by processor and glibc patch. Their sizes are checked where they are members.
            if (!type.getKey().contains("pthread_")) {
                generated.add(Class.forName(Abi.class.getPackageName() + "." + type.getKey()), type.getValue());
            }
        }
        return generated.claims;
    }

    private void add(Class<?> struct, String type) throws ReflectiveOperationException {
        MemoryLayout layout = (MemoryLayout) struct.getMethod("layout").invoke(null);
        boolean epoll = type.equals("struct epoll_event");
        long size = epoll ? layout.byteSize() - Integer.BYTES + platform.epollDataOffset() : correctedSize(layout);
        claims.equal("sizeof(" + type + ")", size);
        long mutex = mutexOffset(layout);
        for (Method accessor : struct.getDeclaredMethods()) {
            if (accessor.getName().endsWith("$offset")) {
                String field = accessor.getName().replace("$offset", "");
                long offset = (long) accessor.invoke(null);
                if (epoll && field.equals("data")) {
                    offset = platform.epollDataOffset();
                } else if (mutex >= 0 && offset > mutex) {
                    offset = platform.pastMutex(offset);
                }
                claims.equal(Claims.offset(type, field), offset);
                MemoryLayout member =
                        (MemoryLayout) struct.getMethod(field + "$layout").invoke(null);
                claims.equal("sizeof(" + Claims.typeOf(type, field) + ")", correctedSize(member));
            }
        }
        // A member of an unnamed type has a nested class, as a function pointer does.
        for (Class<?> nested : struct.getDeclaredClasses()) {
            if (Stream.of(nested.getMethods())
                    .anyMatch(method -> method.getName().equals("layout"))) {
                add(nested, Claims.typeOf(type, nested.getSimpleName()));
            }
        }
    }

    private long correctedSize(MemoryLayout layout) {
        return mutexOffset(layout) < 0 ? layout.byteSize() : platform.pastMutex(layout.byteSize());
    }

    /** Where a struct holds a mutex, at any depth, or -1. */
    private static long mutexOffset(MemoryLayout layout) {
        if (layout.withoutName().equals(pthread_mutex_t.layout().withoutName())) {
            return 0;
        }
        if (layout instanceof StructLayout struct) {
            long offset = 0;
            for (MemoryLayout member : struct.memberLayouts()) {
                long inner = mutexOffset(member);
                if (inner >= 0) {
                    return offset + inner;
                }
                offset += member.byteSize();
            }
        }
        return -1;
    }
}
