package io.github.verbs4j;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LayeringTest {
    private static final String ROOT = "io.github.verbs4j.";
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.github.verbs4j");

    /** From the top down, as in docs/architecture.md. */
    private static final List<String> LAYERS = List.of(
            "cli",
            "perf",
            "tools",
            "netty",
            "socket",
            "socket.internal",
            "cm",
            "verbs",
            "verbs.internal",
            "internal.software",
            "internal.events",
            "internal.mlx5",
            "internal.lifetime",
            "internal.binding",
            "internal.jfr",
            "internal.util",
            "internal.os",
            "internal.calls",
            "internal.abi");

    /** {@code verbs.internal} throws the public exceptions, and passes public types from {@code verbs} to {@code cm}. */
    @Test
    void dependenciesPointDownExceptWithinVerbs() {
        assertThat(CLASSES.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> use.getTargetClass().getPackageName().startsWith(ROOT)
                                && depthOf(use.getTargetClass()) < depthOf(use.getOriginClass()))
                        .map(use -> LAYERS.get(depthOf(use.getOriginClass())) + " uses "
                                + LAYERS.get(depthOf(use.getTargetClass())))
                        .distinct())
                .containsExactly("verbs.internal uses verbs");
    }

    private static int depthOf(JavaClass type) {
        return LAYERS.indexOf(LAYERS.stream()
                .filter(layer -> (type.getPackageName() + ".").startsWith(ROOT + layer + "."))
                .max(Comparator.comparingInt(String::length))
                .orElseThrow(() -> new AssertionError(type + " is in no layer")));
    }

    @Test
    void theSoftwareDeviceKnowsNothingOfHandlesAndTheirLifetimes() {
        noClasses()
                .that()
                .resideInAPackage(ROOT + "internal.software..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(ROOT + "internal.events..", ROOT + "internal.lifetime..")
                .check(CLASSES);
    }

    @Test
    void commandsAndPerfUseOnlyThePublicApiAndUtilities() {
        noClasses()
                .that()
                .resideInAnyPackage(ROOT + "cli..", ROOT + "perf..", ROOT + "tools")
                .should()
                .dependOnClassesThat(
                        resideInAPackage(ROOT + ".internal..").and(resideOutsideOfPackage(ROOT + "internal.util")))
                .check(CLASSES);
    }

    @Test
    void commandPackagesDependOnlyOnCommon() {
        slices().matching(ROOT + "cli.(*)")
                .should()
                .notDependOnEachOther()
                .ignoreDependency(alwaysTrue(), resideInAPackage(ROOT + "cli.common"))
                .check(CLASSES);
        noClasses()
                .that()
                .resideInAPackage(ROOT + "cli.*")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(ROOT + "cli")
                .check(CLASSES);
    }

    /** Gson and picocli are optional, and only the command-line jar includes them. */
    @Test
    void onlyCliUsesGsonAndPicocli() {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + "cli..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("com.google.gson..", "picocli..")
                .check(CLASSES);
    }

    @Test
    void onlyFabricKnowsOfTheSoftwareDevice() {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + "internal.software..")
                .and()
                .doNotHaveSimpleName("Fabric")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(ROOT + "internal.software..")
                .check(CLASSES);
    }

    /** Netty is optional, so nothing else may need it in order to load. */
    @Test
    void onlyTheNettyPackageUsesNetty() {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + "netty")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty..", ROOT + "netty")
                .check(CLASSES);
    }

    @Test
    void noInternalOrOptionalTypeAppearsInAPublicSignature() {
        List<String> signatures = CLASSES.stream()
                .filter(type -> !type.getPackageName().matches(ROOT + "(cli|tools|.*internal).*"))
                .map(JavaClass::reflect)
                .filter(type -> Modifier.isPublic(type.getModifiers()))
                .flatMap(type -> Stream.of(
                                Stream.of(type.getMethods()).map(Method::toGenericString),
                                Stream.of(type.getConstructors()).map(Object::toString),
                                Stream.of(type.getFields()).map(Object::toString),
                                Stream.of(type.getGenericSuperclass(), List.of(type.getGenericInterfaces()))
                                        .map(String::valueOf))
                        .flatMap(each -> each))
                .toList();
        assertThat(signatures)
                .hasSizeGreaterThan(500)
                .noneMatch(signature -> signature.matches(".*" + ROOT + "(tools|(\\w+\\.)?internal)\\..*")
                        || signature.contains("HdrHistogram"));
    }
}
