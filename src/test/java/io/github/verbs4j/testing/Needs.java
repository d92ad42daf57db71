package io.github.verbs4j.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Skips a test, or each test of a class, unless the test backend has all these capabilities. The check comes before any
 * {@code @BeforeEach} method, but after {@code @BeforeAll}.
 */
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.TYPE, ElementType.METHOD})
@ExtendWith(Needs.CapabilityCheck.class)
public @interface Needs {
    Capability[] value();

    /**
     * Aborts tests individually, whereas an execution condition would disable the class, so that every skipped test is
     * counted.
     */
    final class CapabilityCheck implements BeforeEachCallback {
        @Override
        public void beforeEach(ExtensionContext context) {
            getRequiredCapabilities(context.getRequiredTestClass(), context.getRequiredTestMethod())
                    .forEach(Capability::assume);
        }

        static List<Capability> getRequiredCapabilities(Class<?> testClass, Method testMethod) {
            return Stream.concat(
                            Stream.<Class<?>>iterate(testClass, Objects::nonNull, Class::getSuperclass),
                            Stream.of(testMethod))
                    .map(annotated -> annotated.getDeclaredAnnotation(Needs.class))
                    .filter(Objects::nonNull)
                    .flatMap(needs -> Stream.of(needs.value()))
                    .toList();
        }
    }
}
