package io.github.verbs4j.testing;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Programs and headers that some tests need. If one is missing the test is skipped, or fails if
 * {@code VERBS4J_REQUIRE_TOOLS} is true.
 */
public final class Tools {
    private Tools() {}

    public static void requireProgram(String program) {
        requirePrerequisite(
                Stream.of(System.getenv("PATH").split(File.pathSeparator))
                        .anyMatch(directory -> Files.isExecutable(Path.of(directory, program))),
                program + " is not installed");
    }

    /** Requires a C compiler, and the headers of libibverbs and librdmacm. */
    public static void requireCompiler() {
        requireProgram("gcc");
        requirePrerequisite(
                Files.exists(Path.of("/usr/include/infiniband/verbs.h"))
                        && Files.exists(Path.of("/usr/include/rdma/rdma_cma.h")),
                "libibverbs-dev and librdmacm-dev are not installed");
    }

    public static void requirePrerequisite(boolean present, String failureMessage) {
        if (!present && "true".equals(System.getenv("VERBS4J_REQUIRE_TOOLS"))) {
            throw new AssertionError(failureMessage);
        }
        assumeTrue(present, failureMessage);
    }
}
