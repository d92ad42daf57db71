package io.github.verbs4j.tools;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.verbs.VerbsException;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class SourceAddressTest extends FabricTest {
    @Test
    void aShortageIsNotReportedAsAMissingAddress() {
        DeviceChoice choice = new DeviceChoice(Optional.of("soft0"), OptionalInt.of(1), OptionalInt.of(3));
        fabric.faults().failCall("rdma_bind_addr", 1, "ENOMEM");
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> SourceAddress.listenLocally(fabric, choice))
                .withMessageContaining("ENOMEM");
    }
}
