package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.SystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SoftwareDeviceSpecTest {
    private static final String STRICT = "verbs4j.software.strict";

    @ParameterizedTest
    @ValueSource(strings = {"true", "TRUE", "false"})
    void thePropertySetsTheDefault(String value) {
        try (SystemProperty _ = SystemProperty.set(STRICT, value)) {
            assertThat(SoftwareDeviceSpec.builder().build().strict()).isEqualTo(!value.equals("false"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"yes", "1", ""})
    void aValueThatWouldSilentlyMeanFalseIsRefused(String value) {
        try (SystemProperty _ = SystemProperty.set(STRICT, value)) {
            assertThatIllegalArgumentException()
                    .isThrownBy(Fabric::software)
                    .withMessageContainingAll(STRICT, "true or false");
        }
    }
}
