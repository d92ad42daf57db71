package io.github.verbs4j.internal.software.wire;

/** The peer broke the protocol, so its link is dropped. The message never quotes the peer's bytes. */
public final class ProtocolViolation extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ProtocolViolation(String what) {
        super(what, null, false, false);
    }

    public static void unless(boolean condition, String what) {
        if (!condition) {
            throw new ProtocolViolation(what);
        }
    }
}
