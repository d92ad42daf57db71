package io.github.verbs4j.tools;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.github.verbs4j.testing.FabricTest;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeviceChoiceTest extends FabricTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void malformedPortPropertyIsRejected(boolean singlePort) {
        DeviceChoice choice = new DeviceChoice(
                Optional.empty(), singlePort ? OptionalInt.of(1) : OptionalInt.empty(), OptionalInt.empty());
        System.setProperty("verbs4j.port", "two");
        try {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> choice.ports(fabric))
                    .withMessage("-Dverbs4j.port is \"two\", but must be a whole number");
        } finally {
            System.clearProperty("verbs4j.port");
        }
    }
}
