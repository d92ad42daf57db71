package io.github.verbs4j.cm;

import static io.github.verbs4j.testing.Capability.CONNECTION_MANAGER;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import org.junit.jupiter.api.Test;

@Needs(CONNECTION_MANAGER)
class LocalListenerTest extends ContractTest {
    @Test
    void itTakesAFreePortOfOneDeviceThatThisMachineReaches() throws Exception {
        try (Listener listener = Listener.bindLocal(fabric);
                Listener second = Listener.bindLocal(fabric);
                Connector connector = Connector.resolve(fabric, listener.localAddress())) {
            assertThat(listener.localAddress()).isNotEqualTo(second.localAddress());
            assertThat(listener.localAddress().getAddress().isLoopbackAddress()).isEqualTo(!TestFabric.isSystem());
            assertThat(connector.context().device())
                    .isEqualTo(listener.context().orElseThrow().device());
        }
    }
}
