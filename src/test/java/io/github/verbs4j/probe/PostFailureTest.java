package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.QueueFullException;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** siw reports failed posts in ways that the manual does not allow. */
class PostFailureTest extends RecordedTest {
    private static final int NONE = -1;

    private final SendRequest[] sends = {new SendRequest(), new SendRequest(), new SendRequest()};
    private final ReceiveRequest[] receives = {new ReceiveRequest(), new ReceiveRequest(), new ReceiveRequest()};
    private QueuePair queuePair;

    @BeforeEach
    void createQueuePair() throws IOException {
        loadAs("libsiw-rdmav34.so");
        open();
        queuePair = readyQueuePair(QueuePairSpec.reliable());
    }

    /**
     * A full queue can be reported as ENOMEM, as -ENOMEM, or as zero when the doorbell's result has overwritten the
     * error.
     */
    @ParameterizedTest
    @ValueSource(ints = {1, -1, 0})
    void aRefusedRequestMeansAFullQueue(int sign) {
        answer(sign * Errno.ENOMEM.code(), 2);
        assertThat(queuePair.tryPost(sends, 0, 3)).isEqualTo(2);
        assertThat(queuePair.tryPost(receives, 0, 3)).isEqualTo(2);
        assertThat(catchThrowableOfType(QueueFullException.class, () -> queuePair.post(sends))
                        .accepted())
                .isEqualTo(2);
        answer(sign * Errno.ENOMEM.code(), 0);
        assertThat(queuePair.tryPost(sends[0])).isFalse();
        assertNextPostsSucceed();
    }

    @Test
    void aNegatedErrnoIsReportedByName() {
        answer(-Errno.EINVAL.code(), 1);
        assertFails("EINVAL", "took 1 of 3");
    }

    @Test
    void aFailureWithNoRefusedRequestLeavesAllQueued() {
        answer(Errno.ENOMEM.code(), NONE);
        assertFails("ENOMEM", "took 3 of 3");
    }

    @Test
    void aBareMinusOneIsNotEperm() {
        answer(-1, NONE);
        assertFails("errno 0", "took 3 of 3");
    }

    private void answer(int result, int refusedIndex) {
        set("post_result", result);
        set("post_refuses", refusedIndex);
    }

    private void assertFails(String errnoName, String progress) {
        for (VerbsException failure : List.of(
                catchThrowableOfType(VerbsException.class, () -> queuePair.tryPost(sends, 0, 3)),
                catchThrowableOfType(VerbsException.class, () -> queuePair.tryPost(receives, 0, 3)))) {
            assertThat(failure).isExactlyInstanceOf(VerbsException.class).hasMessageContaining(progress);
            assertThat(failure.errnoName()).isEqualTo(errnoName);
        }
        assertNextPostsSucceed();
    }

    /** A provider leaves bad_wr alone on success, so a stale value would read as another refusal. */
    private void assertNextPostsSucceed() {
        answer(0, NONE);
        assertThat(queuePair.tryPost(sends, 0, 3)).isEqualTo(3);
        assertThat(queuePair.tryPost(receives, 0, 3)).isEqualTo(3);
    }
}
