package io.github.verbs4j.socket.internal;

import java.io.IOException;

/** Shows tests of other packages what a stream has done. */
public final class StreamCounters {
    private StreamCounters() {}

    public static long messagesSent(Stream stream) throws IOException {
        return stream.messagesSent();
    }
}
