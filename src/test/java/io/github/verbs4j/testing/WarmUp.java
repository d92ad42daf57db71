package io.github.verbs4j.testing;

import io.github.verbs4j.verbs.Fabric;

/** Prepares a child JVM that must respond within a timeout. */
public final class WarmUp {
    private WarmUp() {}

    /** siw's accept timeout is 10 s, which class loading in a cold JVM can exceed in a busy VM. */
    public static void loadHandshakeClasses() throws Exception {
        if (Capability.IWARP.isPresent()) {
            try (Fabric fabric = TestFabric.open()) {
                ConnectionFixture.open(fabric);
            }
        }
    }
}
