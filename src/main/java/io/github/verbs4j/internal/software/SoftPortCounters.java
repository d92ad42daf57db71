package io.github.verbs4j.internal.software;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** What one fabric has counted on one port. Traffic is payload alone, with no headers and no acknowledgements. */
public final class SoftPortCounters {
    /** Named in lower case as on EFA, Soft-RoCE or mlx5, whichever counts the same thing. */
    enum Counter {
        TX_BYTES,
        TX_PKTS,
        RX_BYTES,
        RX_PKTS,
        RX_DROPS,
        LINK_DOWNED,
        SEND_RNR_ERR,
        RCVD_RNR_ERR,
        RETRY_EXCEEDED_ERR,
        RETRY_RNR_EXCEEDED_ERR,
        RESP_REMOTE_ACCESS_ERRORS
    }

    private final Port port;
    private final long[] counts = new long[Counter.values().length];

    SoftPortCounters(Port port) {
        this.port = port;
    }

    public void sent(long bytes) {
        add(Counter.TX_BYTES, bytes);
        add(Counter.TX_PKTS, packets(bytes));
    }

    public void received(long bytes) {
        add(Counter.RX_BYTES, bytes);
        add(Counter.RX_PKTS, packets(bytes));
    }

    private long packets(long bytes) {
        return bytes <= port.mtuBytes() ? 1 : Math.ceilDiv(bytes, port.mtuBytes());
    }

    void count(Counter counter) {
        add(counter, 1);
    }

    @SuppressWarnings("EnumOrdinal") // An EnumMap would box on the data path.
    private void add(Counter counter, long amount) {
        counts[counter.ordinal()] += amount;
    }

    Map<String, Long> byName() {
        Map<String, Long> named = new HashMap<>();
        Counter[] counters = Counter.values();
        for (int i = 0; i < counters.length; i++) {
            named.put(counters[i].name().toLowerCase(Locale.ROOT), counts[i]);
        }
        return named;
    }
}
