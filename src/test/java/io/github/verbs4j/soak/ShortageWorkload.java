package io.github.verbs4j.soak;

import io.github.verbs4j.jvm.Calls;
import io.github.verbs4j.jvm.Shortage;
import io.github.verbs4j.verbs.Context;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;

/** Makes each kind of call in turn with too little stack, or with too little heap. */
final class ShortageWorkload implements Workload {
    static final Duration BETWEEN_FULL_HEAPS = Duration.ofSeconds(10);

    private final Context context;
    private final Shortage shortage;
    private final boolean ofHeap;
    private final List<Calls> kinds;
    private int next;

    private ShortageWorkload(Context context, Shortage shortage, boolean ofHeap, List<Calls> kinds) {
        this.context = context;
        this.shortage = shortage;
        this.ofHeap = ofHeap;
        this.kinds = kinds;
    }

    static Workload ofStack(Context context) {
        return new ShortageWorkload(context, Shortage.ofStack(), false, List.of(Calls.values()));
    }

    /** A full heap may leak what is being opened, and a fabric's descriptors would then show as growth. */
    static Workload ofHeap(Context context) {
        return new ShortageWorkload(
                context, Shortage.ofHeap(1, 4), true, List.copyOf(EnumSet.complementOf(EnumSet.of(Calls.OPENING))));
    }

    @Override
    public int step() throws Exception {
        long before = shortage.errors();
        Calls calls = kinds.get(next++ % kinds.size());
        calls.run(context, Shortage.none());
        calls.run(context, shortage);
        return (int) (shortage.errors() - before);
    }

    @Override
    public int warmUpSteps(int usual) {
        return ofHeap ? 0 : kinds.size();
    }

    @Override
    public Optional<Duration> restBetweenStepsAlone() {
        return ofHeap ? Optional.of(BETWEEN_FULL_HEAPS) : Optional.empty();
    }
}
