package io.github.verbs4j.perf;

import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.SendRequest;

/** Times one request at a time: until its answer arrives, or for a read or an atomic until it completes. */
class LatencyLoop implements TimedLoop {
    final Operation operation;
    final DataPath dataPath;
    final long size;
    final Limit limit;
    final LatencyHistogram latencies;
    final SendRequest request;

    LatencyLoop(Perf perf, DataPath dataPath, long size, Limit limit, LatencyHistogram latencies) {
        operation = perf.operation();
        this.dataPath = dataPath;
        this.size = size;
        this.limit = limit;
        this.latencies = latencies;
        request = dataPath.prepare(dataPath.newRequest(size), 0, 1);
    }

    @Override
    public Totals call() throws InterruptedException {
        latencies.reset();
        long done = 0;
        long start = System.nanoTime();
        long end;
        do {
            end = roundTrip();
            dataPath.progress.setOpaque(++done);
        } while (done < limit.iterations() && end - start < limit.nanos());
        return new Totals(done, end - start, 0);
    }

    private long roundTrip() throws InterruptedException {
        long arrived = dataPath.arrived();
        byte marker = 0;
        if (operation == Operation.WRITE) {
            marker = (byte) (dataPath.arrivedMarker(size) + 1);
            dataPath.mark(size, marker);
        }
        dataPath.replenish();
        long start = System.nanoTime();
        dataPath.post(0, request);
        while (!isAnswered(arrived, marker)) {
            dataPath.poll(true);
        }
        long end = System.nanoTime();
        latencies.record(end - start);
        while (dataPath.outstanding(0) > 0) {
            dataPath.poll(true);
        }
        return end;
    }

    private boolean isAnswered(long arrivedBefore, byte marker) {
        if (operation == Operation.SEND) {
            return dataPath.arrived() != arrivedBefore;
        }
        return operation == Operation.WRITE ? dataPath.arrivedMarker(size) == marker : dataPath.outstanding(0) == 0;
    }
}
