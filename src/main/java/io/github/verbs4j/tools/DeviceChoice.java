package io.github.verbs4j.tools;

import io.github.verbs4j.internal.util.Preferences;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.DeviceCapability;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.VerbsException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The device, port and GID index that the user asked for. What is absent is chosen automatically. */
public record DeviceChoice(Optional<String> device, OptionalInt port, OptionalInt gidIndex) {
    public static final DeviceChoice AUTOMATIC =
            new DeviceChoice(Optional.empty(), OptionalInt.empty(), OptionalInt.empty());

    /** A port of a device, as it was when it was listed. */
    public record Port(Device device, PortAttributes attributes, List<GidEntry> gids, boolean hasSrd) {
        public int number() {
            return attributes.number();
        }

        public boolean isActive() {
            return attributes.state() == PortState.ACTIVE;
        }

        /** Whether the system properties that steer automatic choices allow it. */
        private boolean isPreferred() {
            return Preferences.device().map(device.name()::equals).orElse(true)
                    && Preferences.port(device.name()).orElse(number()) == number();
        }

        @Override
        public String toString() {
            return device.name() + " port " + number();
        }
    }

    public boolean isAutomatic() {
        return equals(AUTOMATIC);
    }

    /** Narrows the choice to one of its ports. */
    public DeviceChoice on(Port chosen) {
        return new DeviceChoice(Optional.of(chosen.device().name()), OptionalInt.of(chosen.number()), gidIndex);
    }

    public boolean allowsDevice(String name) {
        return device.map(name::equals).orElse(true);
    }

    public boolean allowsPort(int number) {
        return port.orElse(number) == number;
    }

    public boolean allows(GidEntry entry) {
        return gidIndex.orElse(entry.index()) == entry.index();
    }

    /**
     * Returns the ports that fit: the active ones first, and of those the ones that the system properties name. A
     * device that cannot be opened is passed over if another can.
     *
     * @throws IllegalArgumentException if none fits, with a list of what exists, or {@code verbs4j.port} is malformed
     */
    public List<Port> ports(Fabric fabric) {
        List<Port> all = portsOf(fabric, namedDevices(fabric));
        List<Port> numbered =
                all.stream().filter(each -> allowsPort(each.number())).toList();
        if (numbered.isEmpty() && port.isPresent()) {
            throw new IllegalArgumentException(
                    "there is no port " + port.getAsInt() + "; the ports are " + join(all, Port::toString, ", "));
        }
        // Evaluated before the sort, which compares nothing if there is one port, so that a malformed property always
        // throws.
        List<Port> preferred = numbered.stream().filter(Port::isPreferred).toList();
        List<Port> fitting = numbered.stream()
                .filter(each -> gidIndex.isEmpty() || each.gids().stream().anyMatch(this::allows))
                .sorted(Comparator.comparing((Port each) -> !each.isActive())
                        .thenComparing(each -> !preferred.contains(each)))
                .toList();
        if (fitting.isEmpty() && gidIndex.isPresent()) {
            throw new IllegalArgumentException("there is no GID at index " + gidIndex.getAsInt() + "; "
                    + join(numbered, DeviceChoice::describeGids, "; "));
        }
        return fitting;
    }

    /** Returns the active ones of {@link #ports}, or throws {@link IllegalStateException} if there are none. */
    public List<Port> findActivePorts(Fabric fabric) {
        List<Port> ports = ports(fabric);
        if (ports.stream().noneMatch(Port::isActive)) {
            throw new IllegalStateException("no port is active: "
                    + join(ports, each -> each + " is " + each.attributes().state(), ", ")
                    + "; check the link and, on InfiniBand, the subnet manager");
        }
        return ports.stream().filter(Port::isActive).toList();
    }

    /** Throws {@link IllegalArgumentException} unless a listener's port is one that fits. */
    public void requireIncludes(Context context, int number) {
        String name = context.device().name();
        if (!isAutomatic()
                && ports(context.fabric()).stream()
                        .noneMatch(each -> each.device().name().equals(name) && each.number() == number)) {
            throw new IllegalArgumentException("the listener is on " + name + " port " + number + ", and not on " + this
                    + "; listen on an address of that");
        }
    }

    /** Returns the devices that fit, or throws as {@link #ports} does. Only a port or GID makes it open any. */
    public List<Device> devices(Fabric fabric) {
        return port.isEmpty() && gidIndex.isEmpty()
                ? namedDevices(fabric)
                : ports(fabric).stream().map(Port::device).distinct().toList();
    }

    private List<Device> namedDevices(Fabric fabric) {
        List<Device> all = fabric.devices();
        List<Device> named =
                all.stream().filter(each -> allowsDevice(each.name())).toList();
        if (named.isEmpty() && device.isPresent()) {
            throw new IllegalArgumentException(
                    "there is no device \"" + device.get() + "\"; the devices are " + join(all, Device::name, ", "));
        }
        return named;
    }

    private static List<Port> portsOf(Fabric fabric, List<Device> devices) {
        List<Port> ports = new ArrayList<>();
        VerbsException failure = null;
        for (Device each : devices) {
            try (Context context = fabric.open(each.name())) {
                boolean srd = context.attributes().capabilities().contains(DeviceCapability.SRD);
                context.ports().forEach(port -> ports.add(new Port(each, port, context.gids(port.number()), srd)));
            } catch (VerbsException e) {
                failure = e;
            }
        }
        if (ports.isEmpty() && failure != null) {
            throw failure;
        }
        return ports;
    }

    private static String describeGids(Port port) {
        return port + " has "
                + (port.gids().isEmpty()
                        ? "none"
                        : join(port.gids(), entry -> entry.index() + " (" + entry.gid() + ")", ", "));
    }

    private static <T> String join(List<T> items, Function<T, String> text, String separator) {
        return items.stream().map(text).collect(Collectors.joining(separator));
    }

    /** Creates and closes a queue pair, because no attribute reports the supported types or the inline limit. */
    public static void probeQueuePair(Context context, QueuePairSpec.Builder spec) {
        try (ProtectionDomain domain = context.allocatePd();
                CompletionQueue completions = context.createCq(2)) {
            domain.createQueuePair(spec.completionQueue(completions).build()).close();
        }
    }

    /** Gives the choice to a queue pair that will be connected by hand. */
    public QueuePairSpec.Builder applyTo(QueuePairSpec.Builder spec) {
        port.ifPresent(spec::port);
        gidIndex.ifPresent(spec::gidIndex);
        return spec;
    }

    @Override
    public String toString() {
        return (gidIndex.isPresent() ? "GID " + gidIndex.getAsInt() + " of " : "")
                + (port.isPresent() ? "port " + port.getAsInt() + " of " : "")
                + device.orElse("any device");
    }
}
