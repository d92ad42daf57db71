package io.github.verbs4j.generator;

import static io.github.verbs4j.generator.CallGenerator.each;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes the call sites of the data path, and the interface and wrapper for an implementation in Java. */
final class DataPathSources {
    private DataPathSources() {}

    static void addTo(Map<String, String> classes, List<Declaration> functions) {
        classes.put("DataPath", """
                /**
                 * The functions that post and poll, for an implementation in Java. Pointers are addresses, and results are
                 * those of the C functions. What an implementation leaves out is unsupported.
                 */
                public interface DataPath {
                %s
                }
                """.formatted(each(functions, 4, "\n", ControlPathSources::unsupported)));
        classes.put("LockedDataPath", """
                /** Passes each call to an implementation in Java under a lock, and turns an exception into a C result. */
                public final class LockedDataPath implements DataPath {
                    private final DataPath target;
                    private final CallGate gate;

                    public LockedDataPath(DataPath target, CallGate gate) {
                        this.target = target;
                        this.gate = gate;
                    }

                %s
                }
                """.formatted(each(functions, 4, "\n", DataPathSources::locked)));
        // A class for each struct, so that a program links only the kind of queue that it uses.
        functions.stream().collect(Collectors.groupingBy(Declaration::home)).forEach((struct, slots) -> {
            String name = CallGenerator.className(struct.replaceAll("^ibv_|_ops$", "")) + "Ops";
            classes.put(name, callSites(name, struct, slots));
        });
    }

    private static String locked(Declaration function) {
        String failed = function.returned().equals("void")
                ? "gate.errnoOf(e);"
                : "return (%s) Failure.%s.result(gate.errnoOf(e));".formatted(function.returned(), function.failure());
        return """
                @Override
                public %s {
                    try {
                        synchronized (gate.lock()) {
                            %starget.%s(%s);
                        }
                    } catch (RuntimeException e) {
                        %s
                    }
                }
                """.formatted(
                function.signature(), function.returnKeyword(), function.method(), function.arguments(), failed);
    }

    private static String callSites(String name, String struct, List<Declaration> functions) {
        return """
                /** Calls the data path's functions in the slots of an {@code %2$s}. See {@link DataCall} for the keys. */
                public final class %1$s {
                %3$s

                    private %1$s() {}

                    /** Returns the key of the function in a slot of {@code owner}, or zero if the slot is empty. */
                    public static long keyOf(Symbols symbols, long owner, Call call, boolean critical) {
                        return DataCall.keyOf(symbols, owner, call, critical);
                    }

                %4$s
                }
                """.formatted(
                        name,
                        struct,
                        each(functions, 4, "\n", DataPathSources::handle),
                        each(functions, 4, "\n", DataPathSources::callSite));
    }

    private static String handle(Declaration function) {
        return "private static final MethodHandle %1$s = DataCall.declare(Call.%1$s, %2$s.class%3$s);"
                .formatted(
                        function.constant(),
                        function.returned(),
                        function.parameters().stream()
                                .map(parameter -> ", " + function.javaType(parameter.type()) + ".class")
                                .collect(Collectors.joining()));
    }

    private static String callSite(Declaration function) {
        return """
                %s
                public static %s %s(long key, %s) {
                    try {
                        %s%s.invokeExact(%s);
                    } catch (Throwable t) {
                        throw NativeLibrary.unchecked(t);
                    }
                }
                """.formatted(
                        function.javadoc(),
                        function.returned(),
                        function.method(),
                        function.parameterList(),
                        function.returned().equals("void") ? "" : "return (" + function.returned() + ") ",
                        function.constant(),
                        function.arguments("key"));
    }
}
