package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.software.SoftwareBackend;
import io.github.verbs4j.internal.util.Preferences;
import io.github.verbs4j.internal.util.Require;

/**
 * How the device of {@link Fabric#software(SoftwareDeviceSpec)} behaves. Immutable.
 *
 * {@snippet :
 * Fabric fabric = Fabric.software(SoftwareDeviceSpec.builder().strict(true).build());
 * }
 */
public final class SoftwareDeviceSpec {
    private final boolean strict;
    private final long maxMessageBytes;

    private SoftwareDeviceSpec(Builder builder) {
        strict = builder.strict;
        maxMessageBytes = builder.maxMessageBytes;
    }

    /** Returns a builder that starts from the device of {@link Fabric#software()}. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns a builder that starts from this specification. */
    public Builder toBuilder() {
        return builder().strict(strict).maxMessageBytes(maxMessageBytes);
    }

    /** Returns whether the device is {@linkplain Builder#strict strict}. */
    public boolean strict() {
        return strict;
    }

    /** Returns the length of the longest message that the device sends. */
    public long maxMessageBytes() {
        return maxMessageBytes;
    }

    @Override
    public String toString() {
        return "SoftwareDeviceSpec[" + (strict ? "strict, " : "") + "maxMessageBytes " + maxMessageBytes + "]";
    }

    /** Builds a {@link SoftwareDeviceSpec}, checking each value as it is given. Not thread-safe. */
    public static final class Builder {
        private boolean strict = Preferences.flag("verbs4j.software.strict");
        private long maxMessageBytes = SoftwareBackend.MAX_MESSAGE_BYTES;

        private Builder() {}

        /**
         * Makes the device take the liberties that a card may take, so that a program which would fail on one fails
         * in its tests. Bytes move and completions appear only after the post has returned, and closing or resetting
         * a queue pair discards its unpolled completions. Later releases may add to these, within what the verbs
         * allow a device.
         *
         * <p>The default is false, unless the system property {@code verbs4j.software.strict} is {@code true}.
         */
        public Builder strict(boolean strict) {
            this.strict = strict;
            return this;
        }

        /**
         * Sets the ports' {@link PortAttributes#maxMessageBytes()}, whether or not the device is strict. A longer
         * request is refused when it is posted; a datagram's limit remains the MTU. The least is 8, the length of an
         * atomic operation. The default is the most, 1 GiB.
         */
        public Builder maxMessageBytes(long maxMessageBytes) {
            this.maxMessageBytes =
                    Require.range("maxMessageBytes", maxMessageBytes, Long.BYTES, SoftwareBackend.MAX_MESSAGE_BYTES);
            return this;
        }

        /** Returns the specification. */
        public SoftwareDeviceSpec build() {
            return new SoftwareDeviceSpec(this);
        }

        @Override
        public String toString() {
            return "Builder of " + build();
        }
    }
}
