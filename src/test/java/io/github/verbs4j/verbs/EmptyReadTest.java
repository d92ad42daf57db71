package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import org.junit.jupiter.api.Test;

class EmptyReadTest extends ContractTest {
    @Test
    void aReadWithNoBufferTouchesNoneOfAnEarlierRequest() throws Exception {
        PairFixture pair = PairFixture.open(fabric, QueuePairSpec.reliable().sendDepth(4));
        QueuePairFixture client = pair.client();
        RemoteRegion remote = pair.server().memory.remote();
        pair.server().prepareSend(0, "remote");
        // Once round the ring, so that each of its entries has named the buffer.
        for (int i = 0; i <= 2 * client.qp.spec().sendDepth(); i++) {
            client.postAndWait(new SendRequest().read(remote, 0).into(client.memory, 0, 6))
                    .orThrow();
        }
        client.prepareSend(0, "reused");

        client.postAndWait(new SendRequest().read(remote, 0)).orThrow();

        assertThat(client.readText(0, 6)).isEqualTo("reused");
    }
}
