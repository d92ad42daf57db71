package io.github.verbs4j.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test event loops of its own. */
@Needs(Capability.CONNECTION_MANAGER)
abstract class ChannelTest extends ContractTest {
    Loops loops;

    @BeforeEach
    void startLoops() {
        loops = new Loops(fabric);
    }

    @AfterEach
    void stopLoops() {
        if (loops != null) {
            loops.close();
        }
    }

    static Channel succeeded(ChannelFuture future) {
        assertThat(failureOf(future)).isNull();
        return future.channel();
    }

    static Throwable failureOf(ChannelFuture future) {
        assertThat(future.awaitUninterruptibly(TEST_TIMEOUT.toMillis()))
                .as("the future has completed")
                .isTrue();
        return future.cause();
    }

    static byte[] randomBytes(Random random, int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }

    static void assertSameBytes(byte[] actual, byte[] expected) {
        assertThat(Arrays.mismatch(actual, expected))
                .as("where %d bytes first differ from the %d expected", actual.length, expected.length)
                .isEqualTo(-1);
    }
}
