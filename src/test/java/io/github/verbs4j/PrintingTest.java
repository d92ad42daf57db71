package io.github.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairMap;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** jshell prints the value of every line, so each public class needs a useful {@code toString}. */
class PrintingTest extends FabricTest {
    @Test
    void noPublicClassPrintsAsAHashCode() throws NoSuchMethodException {
        JavaClasses classes = new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .importPackages("io.github.verbs4j");
        List<Class<?>> values = classes.stream()
                .filter(type -> type.getPackageName().matches("io.github.verbs4j.(verbs|cm|perf)"))
                .<Class<?>>map(JavaClass::reflect)
                .filter(type -> isVisible(type) && !type.isInterface() && hasInstanceMethods(type))
                .toList();
        List<String> silent = new ArrayList<>();
        for (Class<?> type : values) {
            if (type.getMethod("toString").getDeclaringClass() == Object.class) {
                silent.add(type.getName());
            }
        }
        assertThat(values).hasSizeGreaterThan(50);
        assertThat(silent).as("classes with no toString").isEmpty();
    }

    private static boolean isVisible(Class<?> type) {
        return type == null || (Modifier.isPublic(type.getModifiers()) && isVisible(type.getEnclosingClass()));
    }

    private static boolean hasInstanceMethods(Class<?> type) {
        return Stream.of(type.getDeclaredMethods()).anyMatch(method -> !Modifier.isStatic(method.getModifiers()));
    }

    @Test
    void aBuilderShowsItsValuesBeforeItIsComplete() {
        assertThat(QueuePairSpec.reliable().sendDepth(9).toString())
                .startsWith("Builder of QueuePairSpec[RC, sendDepth 9");
        assertThat(CompletionQueueSpec.builder(9).toString()).contains("capacity 9");
        assertThat(QueuePairAttributes.builder().state(QueuePairState.ERROR).toString())
                .contains("state ERROR");
        assertThat(AddressVector.builder().port(9).toString()).contains("port 9");
        assertThat(Endpoint.builder(9).toString()).contains("QP 9");
        assertThat(ConnParam.builder().retry(3).toString()).contains("retry 3");
    }

    @Test
    void aMapShowsItsSize() {
        QueuePairMap<String> map = new QueuePairMap<>();
        map.put(new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable()).qp, "one");
        assertThat(map).hasToString("QueuePairMap[size 1]");
    }
}
