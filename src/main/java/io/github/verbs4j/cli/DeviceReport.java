package io.github.verbs4j.cli;

import com.google.gson.JsonObject;
import io.github.verbs4j.cli.common.Json;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.PortCounters;
import io.github.verbs4j.verbs.VerbsException;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** What the command found out about one device, as text or as JSON. {@code failure} says why it has no ports. */
record DeviceReport(
        Device device, List<Port> ports, @Nullable String failure) {
    record Port(PortAttributes attributes, List<GidEntry> gids, PortCounters counters) {}

    /** It keeps a failure, because one device that cannot be opened must not hide the others. */
    static DeviceReport of(Fabric fabric, Device device, DeviceChoice choice) {
        try (Context context = fabric.open(device.name())) {
            List<Port> ports = context.ports().stream()
                    .filter(port -> choice.allowsPort(port.number()))
                    .map(port -> new Port(
                            port,
                            context.gids(port.number()).stream()
                                    .filter(choice::allows)
                                    .toList(),
                            context.counters(port.number())))
                    .toList();
            return new DeviceReport(device, ports, null);
        } catch (VerbsException e) {
            return new DeviceReport(device, List.of(), e.getMessage());
        }
    }

    void print(PrintWriter out) {
        OptionalInt node = device.numaNode();
        out.println("device: " + device + (node.isPresent() ? ", NUMA node " + node.getAsInt() : ""));
        for (Port port : ports) {
            OptionalLong speed = port.attributes.bitsPerSecond();
            out.println("  " + port.attributes + (speed.isPresent() ? ", " + gigabits(speed.getAsLong()) : ""));
            port.gids.forEach(gid -> out.println("    " + gid));
            PortCounters counters = port.counters;
            printTraffic(out, "sent", counters.sentBytes(), counters.sentPackets());
            printTraffic(out, "received", counters.receivedBytes(), counters.receivedPackets());
            List<String> counted = counters.byName().entrySet().stream()
                    .filter(counter -> counter.getValue() != 0)
                    .map(counter -> "      " + counter.getKey() + " " + counter.getValue())
                    .toList();
            out.println("    counters: "
                    + (counters.byName().isEmpty()
                            ? "none"
                            : counted.size() + " of " + counters.byName().size() + " above zero"));
            counted.forEach(out::println);
        }
    }

    private static String gigabits(long bits) {
        return BigDecimal.valueOf(bits, 9).stripTrailingZeros().toPlainString() + " Gb/s";
    }

    private static void printTraffic(PrintWriter out, String direction, OptionalLong bytes, OptionalLong packets) {
        StringJoiner line = new StringJoiner(", ", "    " + direction + ": ", "");
        bytes.ifPresent(count -> line.add(count + " bytes"));
        packets.ifPresent(count -> line.add(count + " packets"));
        if (bytes.isPresent() || packets.isPresent()) {
            out.println(line);
        }
    }

    JsonObject toJson() {
        JsonObject json = new JsonObject();
        json.addProperty("name", device.name());
        json.addProperty("guid", HexFormat.of().toHexDigits(device.guid()));
        json.addProperty("transport", device.transport().name());
        json.addProperty(
                "numa_node",
                toNullable(device.numaNode().stream().asLongStream().findAny()));
        json.add("ports", Json.toArray(ports, DeviceReport::toJson));
        if (failure != null) {
            json.addProperty("error", failure);
        }
        return json;
    }

    private static JsonObject toJson(Port port) {
        JsonObject json = new JsonObject();
        json.addProperty("number", port.attributes.number());
        json.addProperty("state", port.attributes.state().name());
        json.addProperty("link_layer", port.attributes.linkLayer().name());
        json.addProperty("mtu", port.attributes.activeMtu().bytes());
        json.addProperty("lid", port.attributes.lid());
        json.addProperty("bits_per_second", toNullable(port.attributes.bitsPerSecond()));
        json.add("gids", Json.toArray(port.gids, DeviceReport::toJson));
        json.addProperty("sent_bytes", toNullable(port.counters.sentBytes()));
        json.addProperty("sent_packets", toNullable(port.counters.sentPackets()));
        json.addProperty("received_bytes", toNullable(port.counters.receivedBytes()));
        json.addProperty("received_packets", toNullable(port.counters.receivedPackets()));
        JsonObject counters = new JsonObject();
        port.counters.byName().forEach(counters::addProperty);
        json.add("counters", counters);
        return json;
    }

    private static JsonObject toJson(GidEntry entry) {
        JsonObject json = new JsonObject();
        json.addProperty("index", entry.index());
        json.addProperty("gid", entry.gid().toString());
        json.addProperty("type", entry.type().name());
        return json;
    }

    private static @Nullable Long toNullable(OptionalLong value) {
        return value.isPresent() ? value.getAsLong() : null;
    }
}
