package io.github.verbs4j.api;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.GenericDeclaration;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** Lists all that a program can depend on: the exported packages' signatures, and the commands with their flags. */
final class Signatures {
    private static final String ROOT = "io.github.verbs4j.";
    private static final int SHOWN =
            Modifier.PUBLIC | Modifier.PROTECTED | Modifier.STATIC | Modifier.FINAL | Modifier.ABSTRACT;

    private final NavigableSet<String> lines = new TreeSet<>();

    private Signatures() {}

    static NavigableSet<String> current() throws IOException, ReflectiveOperationException {
        Signatures signatures = new Signatures();
        Pattern.compile("exports ([\\w.]+);")
                .matcher(Files.readString(Path.of("src/main/java/module-info.java")))
                .results()
                .flatMap(export -> new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests()).importPackages(export.group(1)).stream()
                                .filter(type -> type.getPackageName().equals(export.group(1))))
                .map(JavaClass::reflect)
                .filter(Signatures::isVisible)
                .forEach(signatures::addType);
        Constructor<?> root =
                Class.forName(ROOT + "cli.RootCommand").getDeclaredConstructor(PrintWriter.class, boolean.class);
        root.setAccessible(true);
        signatures.addCommand(
                new CommandLine(root.newInstance(new PrintWriter(new StringWriter()), false)).getCommandSpec());
        return signatures.lines;
    }

    private static boolean isVisible(Class<?> type) {
        return Modifier.isPublic(type.getModifiers())
                && (type.getEnclosingClass() == null || isVisible(type.getEnclosingClass()));
    }

    private static boolean isVisible(Member member) {
        // A program cannot reach a protected member of a class that it cannot extend.
        int reachable = Modifier.isFinal(member.getDeclaringClass().getModifiers())
                ? Modifier.PUBLIC
                : Modifier.PUBLIC | Modifier.PROTECTED;
        return (member.getModifiers() & reachable) != 0 && !member.isSynthetic();
    }

    private void add(Class<?> type, String entry) {
        lines.add((type.getName() + ": " + entry)
                .replace(ROOT, "")
                .replaceAll("\\b(java|org)(\\.[a-z]+)+\\.", "")
                .replace("@Nullable()", "@Nullable"));
    }

    private void addType(Class<?> type) {
        String kind = type.isEnum() ? "enum" : type.isRecord() ? "record" : type.isInterface() ? "interface" : "class";
        add(type, (type.isSealed() ? "sealed " : "") + modifiers(type.getModifiers()) + kind + typeParameters(type));
        if (type.isRecord()) {
            add(type, "components " + join(Stream.of(type.getRecordComponents()).map(RecordComponent::getName)));
        }
        if (type.isSealed()) {
            add(
                    type,
                    "permits " + join(permitted(type).map(Class::getSimpleName).sorted()));
        }
        Stream.of(type.getDeclaredConstructors())
                .filter(Signatures::isVisible)
                .forEach(each -> add(type, "new" + parameters(each)));
        // What a hidden superclass declares is called through the public class.
        Class<?> owner = type;
        do {
            addMembers(type, owner);
            owner = owner.getSuperclass();
        } while (owner != null && !isVisible(owner));
        if (owner != null && owner != Object.class && !type.isEnum() && !type.isRecord()) {
            add(type, "extends " + owner.getName());
        }
    }

    /** The cases that a program's switch must cover. A hidden class is covered by its own subclasses. */
    private static Stream<Class<?>> permitted(Class<?> type) {
        return Stream.of(type.getPermittedSubclasses())
                .flatMap(each -> isVisible(each) || !each.isSealed() ? Stream.of(each) : permitted(each));
    }

    /** A program cannot tell whether an interface is implemented directly or through another. */
    private void addInterfaces(Class<?> type, Class<?> owner) {
        Stream.of(owner.getGenericInterfaces()).forEach(each -> add(type, "implements " + each.getTypeName()));
        Stream.of(owner.getInterfaces()).forEach(each -> addInterfaces(type, each));
    }

    private void addMembers(Class<?> type, Class<?> owner) {
        addInterfaces(type, owner);
        for (Field field : owner.getDeclaredFields()) {
            if (isVisible(field)) {
                add(
                        type,
                        field.isEnumConstant()
                                ? field.getName()
                                : modifiers(field.getModifiers()) + field.getAnnotatedType() + " " + field.getName()
                                        + constant(field));
            }
        }
        for (Method method : owner.getDeclaredMethods()) {
            if (isVisible(method) && !method.getName().matches("toString|values|valueOf")) {
                add(
                        type,
                        method.getName() + typeParameters(method) + parameters(method) + " -> "
                                + modifiers(method.getModifiers()) + method.getAnnotatedReturnType());
            }
        }
    }

    /** Compilers copy these values into the programs that use them. */
    private static String constant(Field field) {
        try {
            return field.getType().isPrimitive() || field.getType() == String.class ? " = " + field.get(null) : "";
        } catch (IllegalAccessException e) {
            throw new AssertionError(field.toString(), e);
        }
    }

    private static String modifiers(int modifiers) {
        int shown = modifiers & SHOWN & ~Modifier.PUBLIC;
        return shown == 0 ? "" : Modifier.toString(shown) + " ";
    }

    private static String typeParameters(GenericDeclaration declaration) {
        TypeVariable<?>[] variables = declaration.getTypeParameters();
        return variables.length == 0
                ? ""
                : "<"
                        + join(Stream.of(variables)
                                .map(each -> each + " extends "
                                        + join(Stream.of(each.getBounds()).map(Type::getTypeName))))
                        + ">";
    }

    private static String parameters(Executable executable) {
        String list = join(Stream.of(executable.getAnnotatedParameterTypes()));
        Class<?>[] thrown = executable.getExceptionTypes();
        return "(" + (executable.isVarArgs() ? list.replaceFirst("\\[]$", "...") : list) + ")"
                + (thrown.length == 0 ? "" : " throws " + join(Stream.of(thrown).map(Class::getName)));
    }

    private static String join(Stream<?> parts) {
        return parts.map(Object::toString).collect(Collectors.joining(", "));
    }

    private void addCommand(CommandSpec command) {
        String prefix = "command " + command.qualifiedName();
        lines.add(prefix);
        command.options()
                .forEach(option -> Stream.of(option.names())
                        .forEach(name ->
                                lines.add(prefix + " " + name + (option.arity().max() == 0 ? "" : " VALUE"))));
        command.positionalParameters()
                .forEach(each ->
                        lines.add(prefix + " argument " + each.index() + (each.required() ? "" : ", optional")));
        command.subcommands().values().forEach(each -> addCommand(each.getCommandSpec()));
    }
}
