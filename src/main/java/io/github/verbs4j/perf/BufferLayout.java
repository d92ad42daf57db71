package io.github.verbs4j.perf;

import io.github.verbs4j.verbs.Datagram;

/**
 * Where perftest puts messages. Each queue pair has a buffer of its own, of at least a page. Small messages start on
 * successive cache lines of that page, so that the device does not wait on one line.
 *
 * @param page what perftest calls the cycle buffer
 * @param largest the largest message of the run
 */
record BufferLayout(int page, int cacheLine, long largest, boolean datagrams) {
    long bufferBytes() {
        return wholeLines(Math.max(page, largest));
    }

    /** The bytes for this many queue pairs. Datagrams need one more line, for the first header. */
    long regionBytes(int queuePairs) {
        return queuePairs * bufferBytes() + (datagrams ? cacheLine : 0);
    }

    long start(int pair) {
        return pair * bufferBytes();
    }

    /** The place of a queue pair's message of this number, within its buffer. */
    long offset(long size, long number) {
        if (size > page / 2) {
            return 0;
        }
        long stride = wholeLines(size);
        return (number % (page / stride)) * stride;
    }

    /** A datagram's header ends where a cache line does, so that its payload starts on one. */
    long receiveStart(int pair, long number) {
        return start(pair) + offset(largest, number) + (datagrams ? cacheLine - Datagram.HEADER_BYTES : 0);
    }

    long receiveBytes() {
        return largest + (datagrams ? Datagram.HEADER_BYTES : 0);
    }

    /** A cache line is a power of two. */
    private long wholeLines(long bytes) {
        return (bytes + cacheLine - 1) & -cacheLine;
    }
}
