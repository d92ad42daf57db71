package io.github.verbs4j.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import org.junit.jupiter.api.Test;

class JmhExampleTest {
    @Test
    void theExampleRunsAndGivesAScore() {
        try (ChildProcess jmh = ChildProcess.startJava(
                "-Djmh.ignoreLock=true",
                "org.openjdk.jmh.Main",
                "^jmh.WriteBenchmark",
                "-p",
                "size=64",
                "-f",
                "0",
                "-wi",
                "0",
                "-i",
                "1",
                "-r",
                "100ms",
                "-foe",
                "true")) {
            assertThat(jmh.awaitSuccess())
                    .containsPattern("perf on soft0: \\d+ ns")
                    .containsPattern("writeAndPoll +software +64 +avgt +\\d.* ns/op");
        }
    }
}
