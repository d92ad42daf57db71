package io.github.verbs4j.verbs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A device's directory in sysfs. What is missing or unreadable is left out, since drivers and containers differ. */
final class DeviceSysfs {
    private static final Pattern RATE = Pattern.compile("(\\d{1,6}(\\.\\d)?) Gb/sec.*");

    /** Null for a device that has none. */
    private final @Nullable Path directory;

    DeviceSysfs(String directory) {
        this.directory = directory.isEmpty() ? null : Path.of(directory);
    }

    /** The kernel writes -1 where the machine has no such topology. */
    OptionalInt numaNode() {
        return read("device/numa_node").filter(text -> text.matches("\\d{1,9}")).stream()
                .mapToInt(Integer::parseInt)
                .findAny();
    }

    OptionalLong bitsPerSecond(int port) {
        return read("ports/" + port + "/rate").map(RATE::matcher).filter(Matcher::matches).stream()
                .mapToLong(rate -> Math.round(Double.parseDouble(rate.group(1)) * 1e9))
                .findAny();
    }

    GidType roceGidType(int port, int index) {
        return read("ports/" + port + "/gid_attrs/types/" + index)
                .map(type -> type.contains("v2") ? GidType.ROCE_V2 : GidType.ROCE_V1)
                .orElse(GidType.UNKNOWN);
    }

    /** The driver's own counters and InfiniBand's standard ones. The standard one wins if both have a name. */
    Map<String, Long> counters(int port) {
        Map<String, Long> counters = new HashMap<>();
        addCounters("ports/" + port + "/hw_counters", counters);
        // This file is a setting: how long the kernel caches the others.
        counters.remove("lifespan");
        addCounters("ports/" + port + "/counters", counters);
        return counters;
    }

    private void addCounters(String folder, Map<String, Long> counters) {
        String[] names =
                directory == null ? null : directory.resolve(folder).toFile().list();
        for (String name : names == null ? new String[0] : names) {
            try {
                read(folder + "/" + name).ifPresent(text -> counters.put(name, Long.parseLong(text)));
            } catch (NumberFormatException notACount) {
                // Older kernels write "N/A (no PMA)".
            }
        }
    }

    private Optional<String> read(String file) {
        try {
            return directory == null
                    ? Optional.empty()
                    : Optional.of(Files.readString(directory.resolve(file)).strip());
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }
}
