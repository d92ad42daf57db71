package io.github.verbs4j.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.github.verbs4j.internal.lifetime.Graph;
import io.github.verbs4j.internal.lifetime.Guards;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.internal.lifetime.QueueGuard;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** {@link QueueGuard} under jcstress. The first value of each outcome is whether the owner had the bias. */
public final class GuardStress {
    /** Made once, since filling in a stack trace would take far longer than the race. */
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final IllegalStateException CLOSED = new IllegalStateException("closed");

    private static final Node NODE = new Node(new Graph(_ -> CLOSED, () -> {}), 0, MemorySegment.NULL, "the queue") {
        @Override
        protected void destroy() {}
    };

    private GuardStress() {}

    /** A guard that two threads use. The second waits until the first, the owner, has the bias. */
    abstract static class Contested {
        final QueueGuard guard = new QueueGuard(NODE, true);
        private volatile boolean earned;

        final boolean earnBias() {
            boolean biased = Guards.acquireBias(guard);
            earned = true;
            return biased;
        }

        final void awaitBias() {
            while (!earned) {
                Thread.onSpinWait();
            }
        }

        /** Takes the place of the native call. It lasts long enough for the other thread to overlap with it. */
        static void dwell() {
            for (int i = 0; i < 4; i++) {
                Thread.onSpinWait();
            }
        }
    }

    @JCStressTest
    @Outcome(id = "true, false", expect = ACCEPTABLE, desc = "The owner left before the close returned.")
    @Outcome(id = ".*, true", expect = FORBIDDEN, desc = "The owner was inside a destroyed queue.")
    @Outcome(expect = FORBIDDEN, desc = "No bias was granted, so the fast path went untested.")
    @State
    public static class Close extends Contested {
        private volatile boolean destroyed;

        @Actor
        public void owner(ZZ_Result result) {
            result.r1 = earnBias();
            try {
                while (!result.r2) {
                    Guards.runGuarded(guard, () -> {
                        dwell();
                        result.r2 = destroyed;
                    });
                }
            } catch (IllegalStateException refused) {
                // The only way out that is allowed.
            }
        }

        @Actor
        public void closer() {
            awaitBias();
            guard.close();
            destroyed = true;
        }
    }

    @JCStressTest
    @Outcome(id = "true, 0", expect = ACCEPTABLE, desc = "Each thread saw all that the other had written.")
    @Outcome(expect = FORBIDDEN, desc = "An update was lost, or no bias was granted.")
    @State
    public static class TakeOver extends Contested {
        private volatile boolean takenOver;
        private int updates;
        private int ownersUpdates;

        @Actor
        public void owner(ZI_Result result) {
            result.r1 = earnBias();
            int count = 0;
            for (; !takenOver; count++) {
                update();
            }
            ownersUpdates = count;
        }

        @Actor
        public void successor() {
            awaitBias();
            update();
            takenOver = true;
        }

        private void update() {
            Guards.runGuarded(guard, () -> {
                int seen = updates;
                dwell();
                updates = seen + 1;
            });
        }

        @Arbiter
        public void lost(ZI_Result result) {
            result.r2 = ownersUpdates + 1 - updates;
        }
    }

    /** How an address handle closes: a plain write, a fence, and an empty exclusive action on each queue. */
    @JCStressTest
    @Outcome(
            id = "true, false",
            expect = ACCEPTABLE,
            desc = "A post that found the handle usable ended before it was freed.")
    @Outcome(id = ".*, true", expect = FORBIDDEN, desc = "A post followed a freed handle.")
    @Outcome(expect = FORBIDDEN, desc = "No bias was granted, so the fast path went untested.")
    @State
    public static class WaitOut extends Contested {
        private boolean usable = true;
        private boolean posted = true;
        private volatile boolean freed;

        @Actor
        public void owner(ZZ_Result result) {
            result.r1 = earnBias();
            while (posted && !result.r2) {
                Guards.runGuarded(guard, () -> {
                    posted = usable;
                    dwell();
                    result.r2 = posted && freed;
                });
            }
        }

        @Actor
        public void closer() {
            awaitBias();
            usable = false;
            VarHandle.fullFence();
            guard.exclusively(() -> {});
            freed = true;
        }
    }
}
