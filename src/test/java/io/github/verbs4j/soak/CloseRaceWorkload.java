package io.github.verbs4j.soak;

import io.github.verbs4j.races.Race;
import io.github.verbs4j.races.RaceRunner;
import io.github.verbs4j.verbs.Fabric;
import java.util.List;
import java.util.stream.Stream;

/** Each of the close races that the stack allows, in turn. */
final class CloseRaceWorkload implements Workload {
    private static final List<Race> RACES =
            Stream.of(Race.values()).filter(Race::isPossible).toList();

    private final RaceRunner runner;
    private int next;

    CloseRaceWorkload(Fabric fabric) {
        runner = new RaceRunner(fabric, Thread.ofVirtual());
    }

    @Override
    public int step() throws Exception {
        RACES.get(next).run(runner);
        next = (next + 1) % RACES.size();
        return 1;
    }
}
