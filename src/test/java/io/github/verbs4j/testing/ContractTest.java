package io.github.verbs4j.testing;

import io.github.verbs4j.verbs.Fabric;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** Tests that must pass on every test backend that has their {@linkplain Needs required capabilities}. */
@Tag("contract")
@ExtendWith(CompletionQueues.SkipIfUnsupportedOnDirectPath.class)
public abstract class ContractTest extends FabricTest {
    @Override
    protected Fabric createFabric() {
        return TestFabric.open();
    }
}
