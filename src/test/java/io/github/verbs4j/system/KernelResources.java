package io.github.verbs4j.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.TestFabric;

/**
 * Checks that the kernel's count of RDMA objects returns to where it was. It does nothing outside the guest, where
 * other programs may own objects too.
 */
final class KernelResources {
    private final String before = now();

    private static String now() {
        return TestFabric.isVm() ? ChildProcess.run("rdma", "resource", "show") : "";
    }

    void assertGrown() {
        if (TestFabric.isVm()) {
            assertThat(now()).isNotEqualTo(before);
        }
    }

    void awaitRestored() {
        try {
            Await.waitUntil("the kernel's objects are as before", () -> now().equals(before));
        } catch (AssertionError late) {
            assertThat(now()).isEqualTo(before);
        }
    }
}
