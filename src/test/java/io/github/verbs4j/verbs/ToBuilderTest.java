package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.testing.FabricTest;
import org.junit.jupiter.api.Test;

class ToBuilderTest extends FabricTest {
    @Test
    void anEndpointIsCopiedWhole() {
        Endpoint endpoint = Endpoint.builder(1)
                .psn(2)
                .qkey(3)
                .lid(4)
                .gid(new Gid(5, 6))
                .mtu(Mtu.MTU_512)
                .responderResources(7)
                .build();
        assertThat(endpoint.toBuilder().build()).isEqualTo(endpoint);
        assertThat(endpoint.toBuilder().psn(9).build().psn()).isEqualTo(9);
        assertThat(endpoint.psn()).isEqualTo(2);
    }

    @Test
    void connectionParametersAreCopiedWhole() {
        ConnParam param = ConnParam.builder()
                .privateData(new byte[] {1, 2})
                .responderResources(1)
                .initiatorDepth(2)
                .retry(3)
                .rnrRetry(4)
                .flowControl(false)
                .srq(true)
                .qpNum(5)
                .build();
        assertThat(param.toBuilder().build()).isEqualTo(param);
        assertThat(param.toBuilder().privateData(new byte[] {9}).build().privateData())
                .containsExactly(9);
        assertThat(param.privateData()).containsExactly(1, 2);
    }

    @Test
    void aCompletionQueueSpecIsCopiedWhole() {
        CompletionChannel channel = fabric.open().createCompletionChannel();
        CompletionQueueSpec spec = CompletionQueueSpec.builder(9)
                .channel(channel)
                .vector(1)
                .extended(true)
                .timestamps(true)
                .wallClock(true)
                .build();
        assertThat(spec.toBuilder().build()).hasToString(spec.toString());
        assertThat(spec.toBuilder().capacity(20).build().capacity()).isEqualTo(20);
        assertThat(spec.toBuilder().build().channel()).containsSame(channel);
        assertThat(spec.toBuilder().timestamps(false).wallClock(false).build().extended())
                .isTrue();
    }

    @Test
    void aQueueThatWasExtendedOnlyForItsTimestampsIsClassicWithoutThem() {
        CompletionQueueSpec spec =
                CompletionQueueSpec.builder(9).timestamps(true).build();
        assertThat(spec.toBuilder().build().extended()).isTrue();
        assertThat(spec.toBuilder().timestamps(false).build().extended()).isFalse();
        assertThat(spec.toBuilder().build().channel()).isEmpty();
    }
}
