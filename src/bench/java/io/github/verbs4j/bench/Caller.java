package io.github.verbs4j.bench;

import io.github.verbs4j.bench.NativeContender.Way;
import java.io.IOException;
import java.util.List;

/** The ways to reach the card that {@link Mlx5} compares. */
enum Caller {
    C("c", "C"),
    C_EXTENDED("c_extended", "C, extended"),
    RINGS("rings", "C on the rings"),
    DIRECT("direct", "verbs4j, direct"),
    CLASSIC("classic", "verbs4j, classic"),
    EXTENDED("extended", "verbs4j, extended"),
    THREAD_DOMAIN("thread_domain", "verbs4j, thread domain"),
    SINGLE_THREADED("single_threaded", "verbs4j, single-threaded"),
    JNI("jni", "Bare JNI"),
    DISNI("disni", "DiSNI 2.1");

    final String key;
    final String label;

    Caller(String key, String label) {
        this.key = key;
        this.label = label;
    }

    boolean isVerbs4j() {
        return switch (this) {
            case DIRECT, CLASSIC, EXTENDED, THREAD_DOMAIN, SINGLE_THREADED -> true;
            case C, C_EXTENDED, RINGS, JNI, DISNI -> false;
        };
    }

    /** Whether this caller gets a JVM for the case. C gets none, since it runs beside each of the others. */
    boolean enters(Case each) {
        return switch (this) {
            case C, C_EXTENDED, RINGS -> false;
            case DIRECT, CLASSIC -> true;
            case EXTENDED, JNI -> !each.work().isVerbs4jOnly();
            case THREAD_DOMAIN, SINGLE_THREADED -> each.work() == Case.Work.WRITE && each.length() != 8;
            // It has no shared receive queues or datagrams, and cannot change a receive once it is serialised.
            case DISNI -> each.work().writes() && !each.work().isVerbs4jOnly() && Disni.isInstalled();
        };
    }

    /** The C that takes turns with this caller. The first is the baseline. */
    List<Caller> rivals() {
        return this == DIRECT ? List.of(C, RINGS) : this == EXTENDED ? List.of(C, C_EXTENDED) : List.of(C);
    }

    Contender open(Case each) throws IOException {
        return switch (this) {
            case C -> new NativeContender(each.getBaseline(), Way.CLASSIC);
            case C_EXTENDED -> new NativeContender(each.getBaseline(), Way.EXTENDED);
            case RINGS -> new NativeContender(each.getBaseline(), Way.RINGS);
            case DIRECT, CLASSIC, EXTENDED, THREAD_DOMAIN, SINGLE_THREADED ->
                each.work() == Case.Work.SHARED
                        ? new TwoThreadSubject(each, new Queues(each, this))
                        : new Verbs4jContender(each, new Queues(each, this));
            case JNI -> new JniContender(each, new Queues(each, CLASSIC));
            case DISNI -> new DisniContender(each, new Queues(each, CLASSIC));
        };
    }
}
