package io.github.verbs4j.probe;

import io.github.verbs4j.internal.binding.Slots;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Platform;
import java.io.IOException;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The types of the functions that verbs4j calls, and the places of those that sit in slots. */
final class PrototypeClaims {
    private static final Pattern TYPEDEF = Pattern.compile("(?m)^\\w+\\(.*?\\) (.+?)\\(\\*(\\w+)_fn\\)\\((.*)\\);$");

    private PrototypeClaims() {}

    static Claims typedefs() throws IOException {
        Map<String, String> types = TYPEDEF.matcher(Files.readString(Claims.HEADER))
                .results()
                .collect(Collectors.toMap(
                        line -> line.group(2),
                        line -> line.group(1) + "(*)(" + line.group(3).replaceFirst("VARIADIC .*", "...") + ")"));
        Claims claims = new Claims();
        for (Call call : Call.values()) {
            // Function types, not pointers to them, so that the attribute const is ignored.
            claims.sameType("__typeof__(*(" + types.get(call.symbol()) + ") 0)", "__typeof__(" + function(call) + ")");
        }
        return claims;
    }

    /** C cannot take a function type apart, so the compiler first lists each function's parameters. */
    static Claims descriptors(Gcc gcc, Path folder, Function<Call, FunctionDescriptor> descriptors) throws IOException {
        String aliases = Stream.of(Call.values())
                .map(call -> "extern __typeof__(" + function(call) + ") call_" + call + ";\n")
                .collect(Collectors.joining("", Claims.INCLUDES, ""));
        Map<String, Gcc.Declaration> declared = gcc.declarations(aliases, folder).stream()
                .filter(declaration -> declaration.name().startsWith("call_"))
                .collect(Collectors.toMap(Gcc.Declaration::name, declaration -> declaration));
        Claims claims = new Claims();
        for (Call call : Call.values()) {
            compare(claims, call, declared.get("call_" + call), descriptors.apply(call));
        }
        return claims;
    }

    private static void compare(Claims claims, Call call, Gcc.Declaration real, FunctionDescriptor descriptor) {
        String label = "/* " + call + " */ ";
        List<String> parameters = real.parameters();
        claims.sameType(
                "__typeof__(" + function(call) + ")",
                real.result() + "(" + (parameters.isEmpty() ? "void" : String.join(", ", parameters)) + ")");
        List<MemoryLayout> arguments = descriptor.argumentLayouts();
        int fixed = parameters.contains("...") ? parameters.size() - 1 : parameters.size();
        claims.equal(label + fixed, call.firstVariadic() < 0 ? arguments.size() : call.firstVariadic());
        for (int i = 0; i < Math.min(fixed, arguments.size()); i++) {
            compare(claims, label, parameters.get(i), arguments.get(i));
        }
        descriptor
                .returnLayout()
                .ifPresentOrElse(
                        result -> compare(claims, label, real.result(), result),
                        () -> claims.sameType(label + real.result(), "void"));
    }

    private static void compare(Claims claims, String label, String type, MemoryLayout layout) {
        String sameClassAs = layout instanceof AddressLayout ? "(void *) 0" : "0";
        claims.equal(label + "sizeof(" + type + ")", layout.byteSize());
        claims.holds(
                label + "__builtin_classify_type((" + type + ") 0) == __builtin_classify_type(" + sameClassAs + ")");
    }

    static Claims slotOffsets(Platform platform) {
        Claims claims = new Claims();
        for (Call call : Call.values()) {
            table(call).ifPresent(table -> {
                String origin = call.home() == Home.VERBS_CONTEXT ? " - " + Claims.offset(table, "context") : "";
                claims.equal(Claims.offset(table, slot(call)) + origin, Slots.offset(call, platform));
            });
        }
        return claims;
    }

    private static String function(Call call) {
        return table(call).map(table -> "*((" + table + " *) 0)->" + slot(call)).orElse(call.symbol());
    }

    private static Optional<String> table(Call call) {
        return switch (call.home()) {
            case LIBIBVERBS, LIBRDMACM, LIBMLX5, LIBEFA, LIBC -> Optional.empty();
            case IBV_DM -> Optional.of("struct ibv_dm");
            case IBV_WQ -> Optional.of("struct ibv_wq");
            case IBV_CONTEXT_OPS -> Optional.of("struct ibv_context");
            case VERBS_CONTEXT -> Optional.of("struct verbs_context");
            case IBV_QP_EX -> Optional.of("struct ibv_qp_ex");
            case IBV_CQ_EX -> Optional.of("struct ibv_cq_ex");
        };
    }

    /** Derived from the function's name, so that it does not repeat a wrong choice in its declaration. */
    private static String slot(Call call) {
        String name = switch (call) {
            case IBV_QUERY_RT_VALUES_EX -> "query_rt_values";
            case IBV_POST_WQ_RECV -> "post_recv";
            case IBV_CREATE_FLOW, IBV_DESTROY_FLOW -> call.functionName();
            default -> call.functionName().replaceFirst("^ibv_(wc_)?", "");
        };
        return call.home() == Home.IBV_CONTEXT_OPS ? "ops." + name : name;
    }
}
