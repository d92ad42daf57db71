package io.github.verbs4j.verbs;

/** A fabric cannot be used on this machine. */
public final class FabricUnavailableException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** What is missing. */
    private final Availability.Status status;

    /** The cause and the remedy. */
    private final String description;

    FabricUnavailableException(Availability.Status status, String description) {
        super(description
                + (status == Availability.Status.UNSUPPORTED_PLATFORM || status == Availability.Status.NO_NATIVE_ACCESS
                        ? ""
                        : ". Fabric.software() works with no device and no libraries."));
        this.status = status;
        this.description = description;
    }

    /** Returns what is missing. */
    public Availability availability() {
        return new Availability(status, description);
    }
}
