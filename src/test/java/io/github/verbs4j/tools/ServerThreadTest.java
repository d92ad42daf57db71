package io.github.verbs4j.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.SynchronousQueue;
import org.junit.jupiter.api.Test;

class ServerThreadTest {
    @Test
    void failureIsAvailableAfterClose() {
        RuntimeException failure = new IllegalStateException("out of memory regions");
        ServerThread<?> server = new ServerThread<>("test-server", () -> {
            throw failure;
        });
        server.close();

        assertThat(server.getFailure()).containsSame(failure);
    }

    @Test
    void closeInterruptsBlockedServerWithoutReportingFailure() {
        ServerThread<?> server = new ServerThread<>("test-server", new SynchronousQueue<>()::take);
        server.close();

        assertThat(server.result.exceptionNow()).isInstanceOf(InterruptedException.class);
        assertThat(server.getFailure()).isEmpty();
    }
}
