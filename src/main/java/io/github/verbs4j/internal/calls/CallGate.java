package io.github.verbs4j.internal.calls;

/** What a generated wrapper needs in order to call an implementation in Java. */
public interface CallGate {
    /** The monitor that is held across each call. */
    Object lock();

    /** Runs under the lock before each call off the data path, and throws if the call is to fail. */
    void admit(Call call);

    /** The errno that stands for an exception of the implementation. */
    int errnoOf(RuntimeException failure);
}
