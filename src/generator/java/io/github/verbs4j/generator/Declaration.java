package io.github.verbs4j.generator;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * One line of {@code verbs4j.h}, with the Java types that jextract chose for it.
 *
 * @param symbol the name of the typedef without {@code _fn}, which is also the name that a library exports
 * @param name the name that a C programmer calls the function by
 * @param home the library, or the struct that has the function in a slot
 * @param slot the member of that struct, or empty for an exported function
 * @param failure a constant of {@code Failure}
 * @param firstVariadic the index of the first variadic parameter, or -1
 * @param result the Java type of the C function's result
 */
public record Declaration(
        String symbol,
        String name,
        String home,
        String slot,
        String failure,
        boolean onDataPath,
        String cResult,
        List<Parameter> parameters,
        int firstVariadic,
        String result) {

    /** {@code cDeclaration} has the C type and the C name. */
    public record Parameter(String cDeclaration, String type, String name) {}

    private static final Pattern MARKED = Pattern.compile("(CALL|DATA_PATH)\\(.*");
    private static final Pattern LINE =
            Pattern.compile("(CALL|DATA_PATH)\\((\\w+)(?:\\.(\\w+))?, (\\w+)(?:, (\\w+))?\\) "
                    + "(.+?) ?\\(\\*(\\w+)_fn\\)\\((.+)\\);");
    private static final Pattern INVOKE = Pattern.compile("public static (\\w+) invoke\\((.*)\\) \\{");
    private static final String VARIADIC = "VARIADIC ";

    /** Takes the header, and the folder of jextract's classes. */
    public static List<Declaration> readAll(Path header, Path abi) throws IOException {
        List<Declaration> declarations = new ArrayList<>();
        for (String line : Files.readAllLines(header)) {
            if (MARKED.matcher(line).matches()) {
                declarations.add(read(line, abi));
            }
        }
        return declarations;
    }

    private static Declaration read(String line, Path abi) throws IOException {
        Matcher parts = LINE.matcher(line);
        if (!parts.matches()) {
            throw new IllegalArgumentException("cannot read \"" + line
                    + "\"; write CALL(HOME, FAILURE) RESULT (*NAME_fn)(PARAMETERS); on one line");
        }
        String symbol = parts.group(7);
        Matcher invoke = INVOKE.matcher(Files.readString(abi.resolve(symbol + "_fn.java")));
        if (!invoke.find()) {
            throw new IllegalArgumentException("jextract wrote no invoke method for " + symbol);
        }
        // The first is the function's address.
        List<String> inJava = List.of(invoke.group(2).split(", "));
        List<String> inC = List.of(parts.group(8).split(", "));
        List<Parameter> parameters = new ArrayList<>();
        int firstVariadic = -1;
        for (int i = 0; i < inJava.size() - 1; i++) {
            List<String> typeAndName = List.of(inJava.get(i + 1).split(" "));
            firstVariadic = inC.get(i).startsWith(VARIADIC) ? i : firstVariadic;
            parameters.add(new Parameter(
                    inC.get(i).replace(VARIADIC, ""), typeAndName.getFirst(), camelCase(typeAndName.getLast())));
        }
        return new Declaration(
                symbol,
                parts.group(5) != null ? parts.group(5) : symbol.replaceFirst("^_", ""),
                parts.group(2),
                parts.group(3) != null ? parts.group(3) : "",
                parts.group(4),
                parts.group(1).equals("DATA_PATH"),
                parts.group(6),
                parameters,
                firstVariadic,
                invoke.group(1));
    }

    static String camelCase(String snakeCase) {
        return Pattern.compile("_(\\w)")
                .matcher(snakeCase.replaceFirst("^_", ""))
                .replaceAll(letter -> letter.group(1).toUpperCase(Locale.ROOT));
    }

    /** Its constant of {@code Call}. */
    public String constant() {
        return symbol.replaceFirst("^_", "").toUpperCase(Locale.ROOT);
    }

    String method() {
        return camelCase(symbol.replaceFirst("^_?(ibv|rdma|efadv)_", ""));
    }

    /** The functions in slots belong to libibverbs, whose header calls them. */
    String library() {
        return slot.isEmpty() ? home : "libibverbs";
    }

    /** The data path passes pointers as numbers, which the linker handles with no checks and no allocation. */
    String javaType(String fromJextract) {
        return onDataPath && fromJextract.equals("MemorySegment") ? "long" : fromJextract;
    }

    /** Off the data path a failure is thrown, so a result that only reports one is not returned. */
    String returned() {
        if (onDataPath) {
            return javaType(result);
        }
        return switch (failure) {
            case "STATUS", "CODE", "OWN_CODE" -> "void";
            case "WOULD_BLOCK" -> "boolean";
            default -> result;
        };
    }

    String returnKeyword() {
        return returned().equals("void") ? "" : "return ";
    }

    String parameterList() {
        return parameters.stream()
                .map(parameter -> javaType(parameter.type) + " " + parameter.name)
                .collect(Collectors.joining(", "));
    }

    String signature() {
        return returned() + " " + method() + "(" + parameterList() + ")";
    }

    /** The parameters' names, after some other arguments. */
    String arguments(String... before) {
        List<String> names = new ArrayList<>(List.of(before));
        parameters.forEach(parameter -> names.add(parameter.name));
        return String.join(", ", names);
    }

    String javadoc() {
        return "/** {@code " + cResult + (cResult.endsWith("*") ? "" : " ") + symbol + "("
                + parameters.stream().map(Parameter::cDeclaration).collect(Collectors.joining(", ")) + ")} */";
    }
}
