package io.github.verbs4j.soak;

import java.time.Duration;
import java.util.Optional;

/** One kind of work, which a soak repeats on a thread of its own. Its waits have no timeout: the soak sees stalls. */
interface Workload {
    /** Does a little work, leaves nothing outstanding, and returns how many operations that was. */
    int step() throws Exception;

    /** How many steps it needs before its use of memory is steady, given the number that suits most. */
    default int warmUpSteps(int usual) {
        return usual;
    }

    /** Present if the other workloads must pause for each step. */
    default Optional<Duration> restBetweenStepsAlone() {
        return Optional.empty();
    }
}
