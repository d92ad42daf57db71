package io.github.verbs4j.verbs;

/** A resource was used after it, or something that it depends on, was closed; or was closed during a wait. */
public final class ClosedResourceException extends IllegalStateException {
    private static final long serialVersionUID = 1L;

    /** Takes a message that names the resource. */
    public ClosedResourceException(String message) {
        super(message);
    }
}
