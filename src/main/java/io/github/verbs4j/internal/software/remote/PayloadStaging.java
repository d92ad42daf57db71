package io.github.verbs4j.internal.software.remote;

import io.github.verbs4j.internal.software.ScatterList;
import io.github.verbs4j.internal.software.wire.Frame;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;

/** The buffer that payloads pass through, so that no raw address ever points into a link's own buffers. */
public final class PayloadStaging {
    private static final MemorySegment STAGE = Arena.global().allocate(Frame.MAX_PAYLOAD_BYTES, Long.BYTES);
    private static final ByteBuffer STAGE_BYTES = STAGE.asByteBuffer();
    private static final ScatterList STAGE_SPANS = new ScatterList();

    private PayloadStaging() {}

    static ScatterList stage(int bytes) {
        STAGE_SPANS.set(STAGE.address(), Objects.checkIndex(bytes, Frame.MAX_PAYLOAD_BYTES + 1));
        return STAGE_SPANS;
    }

    static ScatterList stage(ByteBuffer payload) {
        STAGE_BYTES.put(0, payload, payload.position(), payload.remaining());
        return stage(payload.remaining());
    }

    static ByteBuffer staged(int bytes) {
        return STAGE_BYTES.slice(0, bytes);
    }
}
