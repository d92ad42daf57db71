package io.github.verbs4j.cm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.lang.foreign.Arena;
import org.junit.jupiter.api.Test;

class ConnParamTest {
    @Test
    void everyFieldSurvivesTheNativeStruct() {
        byte[] data = {1, 2, 3};
        ConnParam param = ConnParam.builder()
                .privateData(data)
                .responderResources(200)
                .initiatorDepth(3)
                .retry(2)
                .rnrRetry(5)
                .flowControl(false)
                .srq(true)
                .qpNum(0xABCDEF)
                .build();
        data[0] = 9;
        param.privateData()[1] = 9;

        try (Arena arena = Arena.ofConfined()) {
            ConnParam read = ConnParam.read(param.toNative(arena));
            assertThat(read)
                    .isEqualTo(param)
                    .hasToString(
                            "ConnParam[responderResources 200, initiatorDepth 3, retry 2, rnrRetry 5, flowControl false, srq true, qpNum 11259375, 3 bytes of private data]");
            assertThat(read.privateData()).containsExactly(1, 2, 3);
        }
    }

    @Test
    void badValuesThrowAtOnce() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ConnParam.builder().rnrRetry(8))
                .withMessage("rnrRetry is 8, but must be from 0 to 7");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ConnParam.builder().retry(-1))
                .withMessage("retry is -1, but must be from 0 to 7");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ConnParam.builder().initiatorDepth(256))
                .withMessageContaining("255");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> ConnParam.builder().privateData(new byte[256]))
                .withMessageContainingAll("256 bytes", "56 on a connect");
    }
}
