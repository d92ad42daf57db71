package io.github.verbs4j.generator;

import static io.github.verbs4j.generator.CallGenerator.each;

import java.util.List;
import java.util.Map;

/** Writes the interface of one library, its native implementation, and the wrapper for an implementation in Java. */
final class ControlPathSources {
    private ControlPathSources() {}

    static void addTo(Map<String, String> classes, String library, List<Declaration> functions) {
        String name = CallGenerator.className(library);
        classes.put(name, """
                /**
                 * The functions of %2$s that verbs4j calls off the data path. Each throws if the C function fails; see
                 * {@link Failure} for what it returns otherwise. What an implementation leaves out is unsupported.
                 */
                public interface %1$s {
                %3$s
                }
                """.formatted(name, library, each(functions, 4, "\n", ControlPathSources::unsupported)));
        classes.put(
                "Native" + name, """
                /** Calls the real %2$s. */
                public final class Native%1$s extends NativeLibrary implements %1$s {
                    public Native%1$s(Symbols symbols, Function<CallFailure, RuntimeException> errors) {
                        super(symbols, errors);
                    }

                %3$s
                }
                """.formatted(name, library, each(functions, 4, "\n", ControlPathSources::downcall)));
        // The software device stands in for these.
        if (List.of("libibverbs", "librdmacm", "libefa").contains(library)) {
            classes.put("Locked" + name, """
                    /** Passes each call through a {@link CallGate} to an implementation in Java. */
                    public final class Locked%1$s implements %1$s {
                        private final %1$s target;
                        private final CallGate gate;
                        private final Function<CallFailure, RuntimeException> errors;

                        public Locked%1$s(%1$s target, CallGate gate, Function<CallFailure, RuntimeException> errors) {
                            this.target = target;
                            this.gate = gate;
                            this.errors = errors;
                        }

                        private RuntimeException failure(Call call, int errno) {
                            return errors.apply(new CallFailure(call, errno, call.failure().result(errno)));
                        }

                    %2$s
                    }
                    """.formatted(name, each(functions, 4, "\n", ControlPathSources::locked)));
        }
    }

    static String unsupported(Declaration function) {
        return """
                %s
                default %s {
                    throw CallFailure.unsupported(Call.%s, null);
                }
                """.formatted(function.javadoc(), function.signature(), function.constant());
    }

    private static String override(Declaration function, String body) {
        return "@Override\npublic " + function.signature() + " {\n" + body.indent(4) + "}\n";
    }

    private static String downcall(Declaration function) {
        String call = "Call." + function.constant();
        String address =
                function.slot().isEmpty() ? "exported(" + call + ")" : "slot(" + owner(function) + ", " + call + ")";
        return override(function, "MemorySegment function = " + address + ";\n" + invocation(function, call));
    }

    /** Finds the struct with the slot as the header's inline functions do: an argument, or the first one's context. */
    private static String owner(Declaration function) {
        for (Declaration.Parameter parameter : function.parameters()) {
            if (parameter.cDeclaration().startsWith("struct " + function.home() + " ")) {
                return parameter.name();
            }
        }
        Declaration.Parameter first = function.parameters().getFirst();
        String struct = first.cDeclaration().replaceFirst("struct (\\w+) .*", "$1");
        return struct.equals("ibv_context") ? first.name() : struct + ".context(" + first.name() + ")";
    }

    private static String invocation(Declaration function, String call) {
        String plain = function.symbol() + "_fn.invoke(" + function.arguments("function") + ");\n";
        String result = function.result().equals("MemorySegment") ? "result.address()" : "result";
        String success = function.returned().equals("void") ? "" : "return result;\n";
        String withErrno = "errno(state), " + result;
        return switch (function.failure()) {
            case "NEVER" -> function.returnKeyword() + plain;
            case "CODE" -> "int result = " + plain + failIf("result != 0", call, "Math.abs(result), result");
            case "NEGATED" ->
                function.result() + " result = " + plain + failIf("result < 0", call, "(int) -result, result")
                        + success;
            case "NULL" -> capturingErrno(function, failIf(result + " == 0", call, withErrno) + success);
            case "STATUS", "MINUS_ONE" ->
                capturingErrno(function, failIf(result + " == -1", call, withErrno) + success);
            case "OWN_CODE" -> capturingErrno(function, failIf("result < 0", call, withErrno));
            case "WOULD_BLOCK" ->
                repeat(capturingErrno(
                        function,
                        "if (result != -1) {\n    return true;\n}\nint errno = errno(state);\n"
                                + emptyOrFailed(call, "errno, result")));
            default ->
                throw new IllegalArgumentException(
                        function.symbol() + " fails with " + function.failure() + ", which is no constant of Failure");
        };
    }

    private static String failIf(String condition, String call, String details) {
        return "if (" + condition + ") {\n    throw failure(" + call + ", " + details + ");\n}\n";
    }

    /** An interrupted read falls through, to be repeated. */
    private static String emptyOrFailed(String call, String details) {
        return "if (errno == Abi.EAGAIN()) {\n    return false;\n}\n" + failIf("errno != Abi.EINTR()", call, details);
    }

    private static String repeat(String attempt) {
        return "while (true) {\n" + attempt.indent(4) + "}\n";
    }

    /** jextract's own handles do not capture errno, and the JVM may overwrite it as soon as the call returns. */
    private static String capturingErrno(Declaration function, String check) {
        return """
                try (Arena arena = Arena.ofConfined()) {
                    MemorySegment state = newCallState(arena);
                    %1$s result = (%1$s) capturingErrno(Call.%2$s).invokeExact(%3$s);
                %4$s} catch (Throwable t) {
                    throw unchecked(t);
                }
                """.formatted(
                function.result(), function.constant(), function.arguments("function", "state"), check.indent(4));
    }

    private static String locked(Declaration function) {
        String call = "Call." + function.constant();
        boolean mayBeEmpty = function.failure().equals("WOULD_BLOCK");
        String failed = mayBeEmpty
                ? "int errno = gate.errnoOf(e);\n" + emptyOrFailed(call, "errno")
                : "throw failure(" + call + ", gate.errnoOf(e));\n";
        String attempt = """
                try {
                    synchronized (gate.lock()) {
                        gate.admit(%s);
                        %starget.%s(%s);
                    }
                } catch (RuntimeException e) {
                %s}
                """.formatted(
                        call, function.returnKeyword(), function.method(), function.arguments(), failed.indent(4));
        return override(function, mayBeEmpty ? repeat(attempt) : attempt);
    }
}
