package io.github.verbs4j.perf;

import java.util.Optional;

/** The figures that the client of a one-sided bandwidth run gives its server to print. */
record PerftestReport(
        long size, long iterations, double peakBandwidth, double meanBandwidth, double millionsPerSecond) {
    /** What a server answers with. */
    static final PerftestReport NONE = new PerftestReport(0, 0, 0, 0, 0);

    private static final double MIB = 1 << 20;

    static PerftestReport of(PerfResult result) {
        return new PerftestReport(
                result.size(),
                result.iterations(),
                result.peakBytesPerSecond() / MIB,
                result.bytesPerSecond() / MIB,
                result.messagesPerSecond() / 1e6);
    }

    /** Returns the peer's report. */
    PerftestReport swap(PerftestLink link) throws InterruptedException {
        return new PerftestReport(
                link.swapLong(size),
                link.swapLong(iterations),
                swap(link, peakBandwidth),
                swap(link, meanBandwidth),
                swap(link, millionsPerSecond));
    }

    private static double swap(PerftestLink link, double figure) throws InterruptedException {
        return Double.longBitsToDouble(link.swapLong(Double.doubleToLongBits(figure)));
    }

    /** A client reports bandwidth in MiB/s or Gb/s and does not say which, so only the ratio of the two is used. */
    PerfResult toResult(PerfResult.Origin origin, long bufferBytes) {
        if (size < 1 || size > bufferBytes) {
            throw new IllegalArgumentException("its size is " + size + ", but must be from 1 to " + bufferBytes);
        }
        double perSecond = 1e6 * millionsPerSecond;
        double nanos = 1e9 * (double) iterations / perSecond;
        if (!(perSecond > 0 && nanos >= 1 && nanos < 0x1p63)) {
            throw new IllegalArgumentException("it has " + iterations + " requests at " + perSecond + " a second"
                    + (perSecond == 0 ? ", which perftest gives when it cannot measure its processor's clock" : ""));
        }
        return new TimedLoop.Totals(iterations, Math.round(nanos), perSecond * peakBandwidth / meanBandwidth)
                .toResult(origin, size, 0, Optional.empty());
    }
}
