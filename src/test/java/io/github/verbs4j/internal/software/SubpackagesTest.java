package io.github.verbs4j.internal.software;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code cm} builds on {@code remote}, and both on the device and on {@code wire}. Few edges point the other way. */
class SubpackagesTest {
    private static final String ROOT = "io.github.verbs4j.internal.software";
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(ROOT);

    @ParameterizedTest
    @CsvSource({
        "'', .cm, DeviceState|DeviceFaults|SoftwareBackend",
        "'', .remote, DeviceState",
        "'', .wire, ''",
        ".remote, .cm, ''",
        ".wire, '', ''",
        ".wire, .cm, ''",
        ".wire, .remote, ''"
    })
    void onlyTheNamedClassesOfOnePackageUseAnother(String from, String to, String allowed) {
        noClasses()
                .that()
                .resideInAPackage(ROOT + from)
                .and()
                .haveNameNotMatching(".*\\.(" + allowed + ")(\\$.*)?")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(ROOT + to)
                .check(CLASSES);
    }
}
