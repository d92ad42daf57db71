package io.github.verbs4j.verbs;

import java.util.Collections;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A port's traffic and error counters at the time of {@link Context#counters}. Immutable.
 *
 * <p>Drivers differ in what they count. The four traffic totals have the same unit on every device, and are empty where
 * the driver has no such count. {@link #byName()} has everything, errors included. Whether bytes include headers, and
 * packets include acknowledgements, is up to the device.
 */
public final class PortCounters {
    /** InfiniBand's standard counters count data in words of four bytes. */
    private static final int WORD_BYTES = 4;

    private final Map<String, Long> counters;

    PortCounters(Map<String, Long> counters) {
        this.counters = Collections.unmodifiableMap(new TreeMap<>(counters));
    }

    /** Returns how many bytes the port has sent. */
    public OptionalLong sentBytes() {
        return firstOf(words("port_xmit_data"), sum("tx_bytes"), sum("ip4OutOctets", "ip6OutOctets"));
    }

    /** Returns how many bytes the port has received. */
    public OptionalLong receivedBytes() {
        return firstOf(words("port_rcv_data"), sum("rx_bytes"), sum("ip4InOctets", "ip6InOctets"));
    }

    /** Returns how many packets the port has sent. */
    public OptionalLong sentPackets() {
        return firstOf(sum("port_xmit_packets"), sum("tx_pkts"), sum("sent_pkts"), sum("ip4OutPkts", "ip6OutPkts"));
    }

    /** Returns how many packets the port has received. */
    public OptionalLong receivedPackets() {
        return firstOf(sum("port_rcv_packets"), sum("rx_pkts"), sum("rcvd_pkts"), sum("ip4InPkts", "ip6InPkts"));
    }

    /**
     * Returns every counter under the driver's name and in the driver's unit, in the order of the names. For example,
     * {@code port_xmit_data} is in words of four bytes. The map cannot be changed.
     */
    public Map<String, Long> byName() {
        return counters;
    }

    private OptionalLong sum(String... names) {
        return Stream.of(names)
                .filter(counters::containsKey)
                .mapToLong(counters::get)
                .reduce(Long::sum);
    }

    private OptionalLong words(String name) {
        return sum(name).stream().map(words -> words * WORD_BYTES).findAny();
    }

    private static OptionalLong firstOf(OptionalLong... choices) {
        return Stream.of(choices).flatMapToLong(OptionalLong::stream).findFirst();
    }

    @Override
    public String toString() {
        return "PortCounters" + counters;
    }
}
