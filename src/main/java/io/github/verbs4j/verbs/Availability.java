package io.github.verbs4j.verbs;

/**
 * Whether {@link Fabric#system()} would work, and why.
 *
 * @param status what is missing, if anything
 * @param description one line that gives the cause and the remedy
 */
public record Availability(Status status, String description) {
    /** What a machine has or lacks. */
    public enum Status {
        /** The libraries load and list a device. */
        AVAILABLE,
        /** This is not Linux on x86-64 or AArch64. */
        UNSUPPORTED_PLATFORM,
        /** The JVM denies verbs4j native access, which the software fabric needs too. */
        NO_NATIVE_ACCESS,
        /** libibverbs is not installed. */
        NO_LIBRARY,
        /** The kernel has no RDMA support loaded. */
        NO_KERNEL_SUPPORT,
        /** There is no device, or no provider for it. */
        NO_DEVICE
    }

    /** Returns whether the system fabric has a device. */
    public boolean isAvailable() {
        return status == Status.AVAILABLE;
    }

    @Override
    public String toString() {
        return description;
    }
}
