package io.github.verbs4j.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import org.junit.jupiter.api.Test;

class ChildProcessTest {
    @Test
    void awaitOutputReturnsMatchWhileProcessRuns() {
        try (ChildProcess child = ChildProcess.start("sh", "-c", "echo port 7; exec sleep 600")) {
            assertThat(child.awaitOutput("port (\\d+)\n").group(1)).isEqualTo("7");
        }
    }

    @Test
    void awaitOutputReportsStatusAndOutputIfProcessExitsWithoutMatch() {
        try (ChildProcess child = ChildProcess.start("sh", "-c", "echo bind failed; exit 3")) {
            assertThatExceptionOfType(AssertionError.class)
                    .isThrownBy(() -> child.awaitOutput("listening"))
                    .withMessageContainingAll("status 3", "\"listening\"")
                    .withMessageEndingWith("bind failed\n");
        }
    }
}
