package io.github.verbs4j.testing;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.internal.software.SoftwareBackend;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FabricUnavailableException;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.GidType;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.SoftwareDeviceSpec;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The fabric under test: software by default, or the one that {@code bin/stack-test} selected. */
public final class TestFabric {
    /** The name that {@code rdma resource show} uses for each class of the software device. */
    private static final Map<String, String> OBJECT_TYPES = Map.ofEntries(
            Map.entry("SoftPd", "pd"),
            Map.entry("SoftMr", "mr"),
            Map.entry("SoftMw", "mw"),
            Map.entry("SoftCq", "cq"),
            Map.entry("SoftQp", "qp"),
            Map.entry("SoftSrq", "srq"),
            Map.entry("SoftAh", "ah"),
            Map.entry("SoftId", "cm_id"),
            Map.entry("SoftContext", "ctx"));

    private static final String NAME = System.getProperty("verbs4j.test.fabric", "software");
    private static final boolean IS_SYSTEM = NAME.equals("system");
    private static final Map<Class<?>, Optional<InetAddress>> ADDRESSES = new ConcurrentHashMap<>();

    private static final Pattern OWNER_PID_PATTERN = Pattern.compile(" pid (\\d+) ");

    @SuppressWarnings("UnusedVariable") // Keeps the fabric reachable and open.
    private static Fabric retainedFabric;

    private static int rdmacmPdCount;

    private TestFabric() {}

    /**
     * librdmacm allocates a protection domain of its own while any fabric uses it. This keeps one fabric open for the
     * whole run, so that {@link #countObjects} can always subtract that domain.
     */
    static void retainRdmacmPd() {
        retainedFabric = open();
        try (Listener listener = Listener.bind(retainedFabric, CmEvents.getEphemeralAddress())) {
            listener.context();
        }
        rdmacmPdCount = countObjects(retainedFabric, "pd");
    }

    /** Returns software, strict or system. */
    public static String getName() {
        return NAME;
    }

    /** Returns the test backend's column name in {@code capabilities.txt}, or {@code card} for unknown hardware. */
    static String getBackendName() {
        return System.getProperty("verbs4j.test.stack", IS_SYSTEM ? "card" : NAME);
    }

    /** Whether the fabric uses libibverbs and librdmacm. For the device's features, use {@link Capability}. */
    public static boolean isSystem() {
        return IS_SYSTEM;
    }

    /** Whether the provider is real, but the kernel driver and the device are a model in this process. */
    public static boolean isModel() {
        return IS_SYSTEM && System.getenv("VERBS4J_MODEL") != null;
    }

    /** Whether the device is hardware, whose capabilities are not known in advance. */
    public static boolean isHardware() {
        return getBackendName().equals("card");
    }

    /** Whether this is the test VM, which tests may reconfigure and which has no external network. */
    public static boolean isVm() {
        return Boolean.getBoolean("verbs4j.test.guest");
    }

    public static Fabric open() {
        return switch (NAME) {
            case "software" -> Fabric.software();
            case "strict" ->
                Fabric.software(SoftwareDeviceSpec.builder().strict(true).build());
            case "system" -> Fabric.system();
            default ->
                throw new IllegalArgumentException(
                        "verbs4j.test.fabric is " + NAME + ", but must be software, strict or system");
        };
    }

    /** Returns the device's active ports. */
    public static List<PortAttributes> getPorts(Context context) {
        return context.ports().stream()
                .filter(port -> port.state() == PortState.ACTIVE)
                .toList();
    }

    /** Returns the default port for new queue pairs. */
    public static PortAttributes getPort(Context context) {
        return getPorts(context).stream()
                .findFirst()
                .orElseThrow(() -> new AssertionError(context + " has no active port"));
    }

    /** Returns a local IPv4 address of the device, or skips the test if there is none. */
    public static InetAddress getIpv4Address() {
        Capability.CONNECTION_MANAGER.assume();
        return findAddress(Inet4Address.class).orElseThrow();
    }

    /** Returns a local IPv6 address of the device, or skips the test if there is none. */
    public static InetAddress getIpv6Address() {
        Capability.IPV6.assume();
        return findAddress(Inet6Address.class).orElseThrow();
    }

    static Optional<InetAddress> findAddress(Class<? extends InetAddress> family) {
        if (!IS_SYSTEM) {
            return Optional.of(InetAddress.ofLiteral(family == Inet4Address.class ? "127.0.0.1" : "::1"));
        }
        return ADDRESSES.computeIfAbsent(family, _ -> {
            try (Fabric fabric = open()) {
                String device = fabric.open().device().name();
                return NetworkInterface.networkInterfaces()
                        .flatMap(NetworkInterface::inetAddresses)
                        .filter(address -> family.isInstance(address)
                                && !address.isLinkLocalAddress()
                                && isAddressOfDevice(device, fabric, address))
                        .findFirst();
            } catch (SocketException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private static boolean isAddressOfDevice(String device, Fabric fabric, InetAddress address) {
        try (Listener listener = Listener.bind(fabric, new InetSocketAddress(address, 0))) {
            return listener.context()
                    .filter(context -> context.device().name().equals(device))
                    .isPresent();
        } catch (VerbsException | FabricUnavailableException notOnADevice) {
            return false;
        }
    }

    /** Returns the default port's first RoCE v2 GID in {@code family} that is not link-local. */
    public static Optional<GidEntry> findGid(Context context, Class<? extends InetAddress> family) {
        return context.gids(getPort(context).number()).stream()
                .filter(entry -> entry.type() == GidType.ROCE_V2)
                .filter(entry -> {
                    InetAddress address = InetAddress.ofLiteral(entry.gid().toString());
                    return family.isInstance(address) && !address.isLinkLocalAddress();
                })
                .findFirst();
    }

    /**
     * Returns the number of native objects of {@code objectType} (pd, mr, cq, qp, srq or cm_id), as counted by the
     * software device, or by the model or the kernel for this process.
     */
    public static int countObjects(Fabric fabric, String objectType) {
        Optional<Map<String, Integer>> objectCounts = getObjectCounts(fabric);
        if (objectCounts.isPresent()) {
            return objectCounts.get().getOrDefault(objectType, 0);
        }
        if (isModel()) {
            // The model has no connection manager, so no id can exist.
            return objectType.equals("cm_id") ? 0 : countModelObjects(objectType);
        }
        // verbs4j keeps a completion queue of this size on each context of siw.
        String rdmaOutput =
                ChildProcess.run("rdma", "resource", "show", objectType).replaceAll("(?m)^dev siw.* cqe 32768 .*$", "");
        return (int) OWNER_PID_PATTERN
                        .matcher(rdmaOutput)
                        .results()
                        .filter(owner -> isThreadOfThisProcess(owner.group(1)))
                        .count()
                - (objectType.equals("pd") ? rdmacmPdCount : 0);
    }

    private static int countModelObjects(String objectType) {
        Linker linker = Linker.nativeLinker();
        try (Arena arena = Arena.ofConfined()) {
            // Only dlsym's default scope includes a preloaded library.
            MemorySegment function = (MemorySegment) linker.downcallHandle(
                            linker.defaultLookup().find("dlsym").orElseThrow(),
                            FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS))
                    .invokeExact(MemorySegment.NULL, arena.allocateFrom("verbs4j_model_count"));
            return (int) linker.downcallHandle(function, FunctionDescriptor.of(JAVA_INT, ADDRESS))
                    .invokeExact(arena.allocateFrom(objectType));
        } catch (Throwable t) {
            throw new AssertionError("verbs4j_model_count failed for object type " + objectType, t);
        }
    }

    /** Returns the software device's object count for each type, or empty for any other fabric. */
    public static Optional<Map<String, Integer>> getObjectCounts(Fabric fabric) {
        return VerbsAccess.INSTANCE.node(fabric).backend instanceof SoftwareBackend software
                ? Optional.of(software.inventory().entrySet().stream()
                        .collect(Collectors.toMap(
                                count -> OBJECT_TYPES.getOrDefault(count.getKey(), "other"),
                                Map.Entry::getValue,
                                Integer::sum)))
                : Optional.empty();
    }

    /**
     * The kernel lists an object under the thread that created it. A terminated thread is assumed to be of this
     * process.
     */
    private static boolean isThreadOfThisProcess(String threadId) {
        return Files.exists(Path.of("/proc/self/task", threadId)) || !Files.exists(Path.of("/proc", threadId));
    }
}
