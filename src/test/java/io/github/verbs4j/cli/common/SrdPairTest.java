package io.github.verbs4j.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.tools.DeviceChoice;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(Capability.SRD)
class SrdPairTest extends ContractTest {
    /** The strict device delivers the pieces in reverse. There are more than the queues hold. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void sendsPutALongMessageTogetherInAnyOrder(boolean toServer) throws InterruptedException {
        byte[] message = new byte[200_001];
        new Random(1).nextBytes(message);
        DeviceChoice choice = DeviceChoice.AUTOMATIC;

        try (SrdPair pair = SrdPair.open(fabric, choice.ports(fabric).getFirst(), choice, TEST_TIMEOUT)) {
            assertThat(pair.carry(message, toServer)).isEqualTo(message);
        }
    }
}
