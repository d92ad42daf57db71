package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.KnownBackends;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;

/** Keeps docs/coverage.md true. */
class CoverageTest {
    private static final Pattern API = Pattern.compile("io\\.github\\.verbs4j\\.(?:verbs|cm)\\.(.+)");
    private static final List<String> HEADERS = List.of("infiniband/verbs.h", "rdma/rdma_cma.h", "rdma/rdma_verbs.h");

    /** Each feature that may be left out, and the names of its functions. */
    private static final Map<String, String> LEFT_OUT = Map.of(
            "Tag matching", "ibv_post_srq_ops|ibv_wc_read_tm_info",
            "IPsec actions", "ibv_\\w+_flow_action(_esp)?",
            "Cross-process import", "ibv_(un)?import_\\w+",
            "Provider buffers", "ibv_\\w+_buf(_mr|_dmabuf_fd)?",
            "DMA handles, and the registration that takes one", "ibv_(de)?alloc_dmah|ibv_reg_mr_ex",
            "Completion counters", "_?ibv_\\w+_comp_cntr(_caps)?",
            "Asynchronous address look-up", "rdma_(resolve|query)_addrinfo");

    /** The stacks of capabilities.txt and their names on the page, with the strongest evidence first. */
    private static final List<Map.Entry<String, String>> PLACES = List.of(
            Map.entry("rxe", "Soft-RoCE"),
            Map.entry("rxe-newest", "Soft-RoCE 6.12"),
            Map.entry("mlx5-roce", "mlx5 model"),
            Map.entry("mlx5-ib", "mlx5 model"),
            Map.entry("efa", "EFA model"));

    private static CoveragePage page;
    private static JavaClasses testCode;

    @BeforeAll
    static void read() throws IOException {
        page = CoveragePage.read();
        assertThat(page.bound()).isNotEmpty();
        testCode = ArchConfiguration.withThreadLocalScope(configuration -> {
            // Names are enough for everything outside the tests, and reading it all takes seconds.
            configuration.setResolveMissingDependenciesFromClassPath(false);
            return new ClassFileImporter()
                    .withImportOption(ImportOption.Predefined.ONLY_INCLUDE_TESTS)
                    .importPackages("io.github.verbs4j");
        });
    }

    @Test
    void everyFunctionOfTheHeadersHasOneRow(@TempDir Path folder) throws IOException {
        Gcc gcc = Gcc.newest();
        Set<String> functions = new HashSet<>();
        Stream.of(Call.values())
                .filter(call -> call.home() == Home.LIBMLX5 || call.home() == Home.LIBEFA)
                .forEach(call -> functions.add(call.symbol()));
        for (String name : HEADERS) {
            Path header = Gcc.newestHeaders().resolve(name);
            functions.addAll(gcc.macros(header));
            gcc.declarations("#include \"" + header + "\"\n", folder).stream()
                    .filter(declaration -> Path.of(declaration.file()).equals(header))
                    .forEach(declaration -> functions.add(declaration.name()));
        }
        assertThat(page.functions()).containsExactlyInAnyOrderElementsOf(functions);
    }

    @Test
    void onlyAllowedFeaturesAreLeftOut() {
        assertThat(page.leftOut())
                .extracting(CoveragePage.LeftOut::reason)
                .containsExactlyInAnyOrderElementsOf(LEFT_OUT.keySet());
        assertThat(page.leftOut())
                .allSatisfy(
                        row -> assertThat(row.functions()).allMatch(name -> name.matches(LEFT_OUT.get(row.reason()))));
    }

    @Test
    void everyMethodIsPublic() throws ClassNotFoundException {
        for (String method :
                page.bound().stream().flatMap(row -> row.methods().stream()).toList()) {
            int dot = method.lastIndexOf('.');
            Class<?> owner = apiClass(method.substring(0, dot).replace('.', '$'));
            assertThat(owner).isPublic();
            assertThat(owner.getMethods())
                    .as(method)
                    .extracting(Method::getName)
                    .contains(method.substring(dot + 1));
        }
    }

    @Test
    void everyTestRunsWhereItsRowSays() {
        assertThat(page.bound().stream()
                        .flatMap(row -> row.tests().stream())
                        .filter(evidence -> !placeOf(find(evidence)).equals(evidence.place()))
                        .map(evidence -> evidence + " should say " + placeOf(find(evidence))))
                .isEmpty();
    }

    @Test
    void everyTestCallsAMethodOfItsRowAndEveryMethodIsCalled() {
        for (CoveragePage.Bound row : page.bound()) {
            Set<String> calledByAny = new HashSet<>();
            for (CoveragePage.Evidence evidence : row.tests()) {
                Set<String> called = callsOf(find(evidence));
                assertThat(row.methods()).as("called by %s", evidence).anyMatch(called::contains);
                calledByAny.addAll(called);
            }
            assertThat(row.methods())
                    .as("called by the tests of %s", row.functions())
                    .allMatch(calledByAny::contains);
        }
    }

    @Test
    void callsAreThoseOfOneTestAndNotOfItsWholeClass() {
        assertThat(callsOf(testCode.get(MemoryCallsTest.class).getMethod("nullRegion")))
                .contains("ProtectionDomain.allocateNullRegion", "QueuePair.post", "Context.allocatePd")
                .doesNotContain("ProtectionDomain.registerDmaBuf");
    }

    private static Class<?> apiClass(String name) throws ClassNotFoundException {
        try {
            return Class.forName(Fabric.class.getPackageName() + "." + name);
        } catch (ClassNotFoundException notOfTheVerbs) {
            return Class.forName(CmId.class.getPackageName() + "." + name);
        }
    }

    private static JavaMethod find(CoveragePage.Evidence evidence) {
        List<JavaMethod> found = testCode.stream()
                .filter(type -> type.getSimpleName().equals(evidence.testClass()))
                .flatMap(type -> type.getMethods().stream())
                .filter(method -> method.getName().equals(evidence.testMethod())
                        && (method.isAnnotatedWith(Test.class) || method.isAnnotatedWith(ParameterizedTest.class)))
                .toList();
        assertThat(found).as("tests named by %s", evidence).hasSize(1);
        return found.getFirst();
    }

    private static String placeOf(JavaMethod test) {
        JavaClass owner = test.getOwner();
        if (owner.getPackageName().equals(CoverageTest.class.getPackageName())) {
            return "C probe";
        }
        for (Map.Entry<String, String> place : PLACES) {
            if (owner.isAssignableTo(ContractTest.class) && KnownBackends.canRun(place.getKey(), test.reflect())) {
                return mayMissTheFeature(test)
                        ? "a contract test that " + place.getValue() + " may pass without the feature"
                        : place.getValue();
            }
        }
        return owner.isAssignableTo(FabricTest.class) ? "Software" : "no fabric";
    }

    private static boolean mayMissTheFeature(JavaMethod test) {
        return codeRunBy(test).stream()
                .anyMatch(code -> code.getMethodCallsFromSelf().stream()
                                .anyMatch(call -> call.getName().equals("assumeFalse"))
                        || code.getReferencedClassObjects().stream()
                                .anyMatch(type -> type.getValue().isEquivalentTo(UnsupportedVerbException.class)));
    }

    /** Methods of the public API, named as on the page. */
    private static Set<String> callsOf(JavaMethod test) {
        return codeRunBy(test).stream()
                .flatMap(code -> Stream.concat(
                        code.getMethodCallsFromSelf().stream(), code.getMethodReferencesFromSelf().stream()))
                .map(call -> API.matcher(call.getTargetOwner().getName() + "." + call.getName()))
                .filter(Matcher::matches)
                .map(match -> match.group(1).replace('$', '.'))
                .collect(Collectors.toSet());
    }

    /** A test, its set-up, and the helpers in test code that either reaches. */
    private static Set<JavaCodeUnit> codeRunBy(JavaMethod test) {
        Set<JavaCodeUnit> reached = new HashSet<>();
        Deque<JavaCodeUnit> pending = new ArrayDeque<>(List.of(test));
        test.getOwner().getAllMethods().stream()
                .filter(method -> method.isAnnotatedWith(BeforeEach.class))
                .forEach(pending::add);
        while (!pending.isEmpty()) {
            JavaCodeUnit code = pending.remove();
            if (testCode.contain(code.getOwner().getName()) && reached.add(code)) {
                code.getCallsFromSelf()
                        .forEach(call -> call.getTarget().resolveMember().ifPresent(pending::add));
                code.getCodeUnitReferencesFromSelf()
                        .forEach(reference ->
                                reference.getTarget().resolveMember().ifPresent(pending::add));
            }
        }
        return reached;
    }
}
