package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.verbs.Operation;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** perf checks the size before the depth, so a complaint about the depth shows that the size has passed. */
class PerfLimitsTest extends RecordedTest {
    /** MANA leaves max_msg_sz at zero. */
    @ParameterizedTest
    @CsvSource({"0, the send depth is", "1024, the size is 4096"})
    void aPortThatReportsNoMessageLimitTakesAnySize(int maxMessageBytes, String refusal) {
        set("max_msg_sz", maxMessageBytes);
        fabric = recorder.openFabricWithConnectionManager();
        Listener listener = Listener.bind(fabric, new InetSocketAddress(InetAddress.ofLiteral("192.0.2.1"), 7174));
        Perf perf = Perf.bandwidth(Operation.WRITE)
                .size(4096)
                .sendDepth(Integer.MAX_VALUE)
                .build();

        assertThatThrownBy(() -> perf.serve(listener))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith(refusal);
    }
}
