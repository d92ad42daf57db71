package io.github.verbs4j.verbs;

/**
 * Something of verbs4j's that must be closed: a fabric, anything made from one, or an event selector. It lets one list
 * or one helper manage resources of every kind, with no checked exception to catch.
 *
 * <p>Both methods may be called from any thread. The package's description has the rules for lifetimes.
 */
public interface RdmaResource extends AutoCloseable {
    /** Returns whether the resource is still open. Closing something that it depends on closes it too. */
    boolean isOpen();

    /** Closes whatever depends on the resource, and then the resource. It is repeatable. See also {@link Context#close}. */
    @Override
    void close();
}
