package io.github.verbs4j.internal.software.wire;

import java.nio.ByteBuffer;

/** What one side proposes in a request to connect, or in its acceptance. {@code number} is its queue pair's. */
public record HandshakeParams(
        int number,
        int psn,
        int responderResources,
        int initiatorDepth,
        int retry,
        int rnrRetry,
        boolean flowControl,
        boolean srq,
        int eceVendor,
        int eceOptions,
        ByteBuffer data) {
    public static final int MAX_RETRY = 7;

    public HandshakeParams {
        ProtocolViolation.unless(psn >>> 24 == 0, "a sequence number has more than 24 bits");
        ProtocolViolation.unless(retry <= MAX_RETRY && rnrRetry <= MAX_RETRY, "a retry count is above 7");
        ProtocolViolation.unless(data.remaining() <= Frame.MAX_PRIVATE_BYTES, "private data is too long");
    }
}
