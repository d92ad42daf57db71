package io.github.verbs4j.bench;

import static io.github.verbs4j.bench.Case.BYTES;

import io.github.verbs4j.bench.Case.Work;
import java.util.List;
import java.util.function.IntSupplier;

/** The loops of a burst, as queues.c has them. A subclass supplies the calls, in methods named post... and poll... */
abstract class JavaContender extends Contender {
    /**
     * Makes each post and poll a compiled method of its own, as it is a function in C. So nothing is hoisted out of the
     * burst's loop, which a real program does not have, and the cost of the call is counted. The loops themselves are
     * entered rarely, so they are compiled sooner than they would be.
     */
    static final List<String> FLAGS = List.of(
            "-XX:CompileCommand=quiet",
            "-XX:CompileCommand=dontinline,*Contender::post*",
            "-XX:CompileCommand=dontinline,*Contender::poll*",
            "-XX:CompileCommand=CompileThresholdScaling,*JavaContender::*Burst,0.05");

    final Queues queues;
    final int length;
    long nextSend;
    long nextReceive;
    long idSum;
    int bytes = BYTES;
    private int turn;

    private final int calls;
    private Runnable post;
    private IntSupplier pollSends;
    private IntSupplier pollReceives;

    JavaContender(Case of, Queues queues) {
        super(of, queues.region.segment());
        this.queues = queues;
        length = of.length();
        calls = of.calls();
    }

    /** Only those that the case needs are ever called. */
    final void use(Runnable post, IntSupplier pollSends, IntSupplier pollReceives) {
        this.post = post;
        this.pollSends = pollSends;
        this.pollReceives = pollReceives;
    }

    /** The index of the next of the many queue pairs. */
    final int nextTurn() {
        turn = turn + 1 == Case.MANY ? 0 : turn + 1;
        return turn;
    }

    @Override
    final void postBurst() {
        postBurst(of.work() == Work.EMPTY ? 0 : calls);
    }

    final void postBurst(int callCount) {
        for (int i = 0; i < callCount; i++) {
            // Lengths go 64, 63, 64, so that each request's differs from the one before in its place.
            bytes ^= BYTES ^ (BYTES - 1);
            post.run();
        }
    }

    @Override
    final void pollBurst() {
        pollBurst(calls);
    }

    final void pollBurst(int callCount) {
        int expected = of.work() == Work.EMPTY ? 0 : length;
        boolean sends = of.work() != Work.SRQ;
        boolean receives = of.work().receives();
        for (int i = 0; i < callCount; i++) {
            if ((sends && pollSends.getAsInt() != expected) || (receives && pollReceives.getAsInt() != expected)) {
                throw new IllegalStateException(of.name() + ": a poll did not give " + expected + " completions");
            }
        }
    }

    @Override
    final long peer() {
        return queues.peer;
    }

    @Override
    final long idSum() {
        return idSum;
    }

    @Override
    public void close() {
        queues.fabric.close();
    }
}
