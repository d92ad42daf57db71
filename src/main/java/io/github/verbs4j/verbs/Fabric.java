package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.binding.Backend;
import io.github.verbs4j.internal.binding.FaultInjector;
import io.github.verbs4j.internal.binding.SharedLibraries;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.os.NativeAccess;
import io.github.verbs4j.internal.os.Platform;
import io.github.verbs4j.internal.os.ServiceThreads;
import io.github.verbs4j.internal.software.SoftwareBackend;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.Preferences;
import io.github.verbs4j.verbs.internal.FabricNode;
import io.github.verbs4j.verbs.internal.ResourceNode;
import io.github.verbs4j.verbs.internal.VerbsAccess;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.net.InetAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One implementation of the verbs: the machine's libraries, or the software device. Everything else is made from a
 * fabric and closes with it. Resources of different fabrics do not mix, but they can be each other's peers.
 *
 * <p>Thread-safe. A fabric stays open while anything made from it is reachable.
 */
public final class Fabric implements RdmaResource {
    final FabricNode node;
    private final Map<Long, Context> sharedContexts = new ConcurrentHashMap<>();

    private Fabric(String name, Backend backend) {
        // Initialised after the probe, and not by a call on the data path, where an overflow would make them unusable.
        var _ = VerbsAccess.INSTANCE;
        var _ = Deadline.after(Duration.ZERO);
        var _ = Errno.of(0);
        ServiceThreads.prepare();
        node = new FabricNode(name, backend);
        node.collectAfter(this);
    }

    /**
     * Returns a fabric on {@code libibverbs.so.1} and {@code librdmacm.so.1}. The second is needed only for
     * connection management. It never falls back to software.
     *
     * @throws FabricUnavailableException if libibverbs or a device is missing
     */
    public static Fabric system() {
        return system("libibverbs.so.1", "librdmacm.so.1");
    }

    /**
     * Returns a fabric on libraries at given paths. They are native code, and are trusted as such.
     *
     * @throws FabricUnavailableException if libibverbs or a device is missing
     */
    public static Fabric system(Path libibverbs, Path librdmacm) {
        return system(
                libibverbs.toAbsolutePath().toString(),
                librdmacm.toAbsolutePath().toString());
    }

    private static Fabric system(String libibverbs, String librdmacm) {
        requirePlatform();
        SharedLibraries libraries = new SharedLibraries(libibverbs, librdmacm);
        Fabric fabric = new Fabric("the system fabric", libraries);
        try {
            DeviceList.requireDevice(fabric.node, libraries, libibverbs);
            libraries.allowDestroyAfterRemoval();
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, fabric::close);
        }
        return fabric;
    }

    /** Tells whether {@link #system()} would succeed, and if not, why. */
    public static Availability systemAvailability() {
        try (Fabric fabric = system()) {
            return new Availability(
                    Availability.Status.AVAILABLE, "libibverbs lists " + DeviceList.names(fabric.devices()));
        } catch (FabricUnavailableException e) {
            return e.availability();
        }
    }

    /**
     * Returns a new fabric with one device, {@code soft0}, written in Java. It needs no library, device or privilege,
     * and reaches every other software fabric on this machine: directly in this process, and over unencrypted TCP in
     * others. So a listener on it also listens on that TCP address and port. It is for development, and its timings
     * say nothing about hardware.
     *
     * @throws FabricUnavailableException on a platform other than Linux on x86-64 or AArch64
     */
    public static Fabric software() {
        return software(SoftwareDeviceSpec.builder().build());
    }

    /**
     * Returns a new {@linkplain #software() software fabric} whose device behaves as specified. It can be the peer of
     * any other software fabric.
     *
     * @throws FabricUnavailableException on a platform other than Linux on x86-64 or AArch64
     */
    public static Fabric software(SoftwareDeviceSpec spec) {
        requirePlatform();
        return new Fabric("the software fabric", new SoftwareBackend(spec.strict(), spec.maxMessageBytes()));
    }

    private static void requirePlatform() {
        JvmErrors.probeStack();
        if (!Platform.isSupported()) {
            throw new FabricUnavailableException(
                    Availability.Status.UNSUPPORTED_PLATFORM,
                    "verbs4j runs on Linux on x86-64 or AArch64, and this is " + System.getProperty("os.name") + " on "
                            + System.getProperty("os.arch"));
        }
        if (!NativeAccess.isAllowed()) {
            throw new FabricUnavailableException(
                    Availability.Status.NO_NATIVE_ACCESS,
                    "the JVM denies verbs4j native access; start it with " + NativeAccess.flag());
        }
    }

    /** Lists the devices ({@code ibv_get_device_list}). */
    public List<Device> devices() {
        return node.useForQuery(this, "Fabric.devices").call(() -> {
            try (DeviceList list = new DeviceList(node)) {
                return list.devices();
            }
        });
    }

    /**
     * Opens the first device that has an active port, or the first that opens if none has ({@code ibv_open_device}). On the
     * system fabric, the system property {@code verbs4j.device} names the device instead.
     */
    public Context open() {
        Optional<String> named = Preferences.device();
        if (named.isPresent() && node.backend instanceof SharedLibraries) {
            try {
                return open(named.get());
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException("-D" + Preferences.DEVICE + " is wrong: " + e.getMessage(), e);
            }
        }
        String inactive = null;
        RuntimeException firstFailure = null;
        for (Device device : devices()) {
            try {
                Context context = openIfActive(device.name());
                if (context != null) {
                    return context;
                }
                inactive = inactive == null ? device.name() : inactive;
            } catch (VerbsException e) {
                // A container is often shown every device, and allowed only some.
                firstFailure = firstFailure == null ? e : firstFailure;
            }
        }
        if (inactive != null) {
            return open(inactive);
        }
        throw firstFailure != null ? firstFailure : DeviceList.noDevice();
    }

    private @Nullable Context openIfActive(String deviceName) {
        Context context = open(deviceName);
        try {
            if (context.ports().stream().anyMatch(port -> port.state() == PortState.ACTIVE)) {
                return context;
            }
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, context::close);
        }
        context.close();
        return null;
    }

    /**
     * Opens a device by name ({@code ibv_open_device}).
     *
     * @throws IllegalArgumentException if there is no such device
     */
    public Context open(String deviceName) {
        return node.useForChange(this).call(() -> {
            try (DeviceList list = new DeviceList(node)) {
                return new Context(this, ContextNode.open(node, list.find(deviceName)));
            }
        });
    }

    /** Tells whether registered memory is safe across {@code fork} ({@code ibv_is_fork_initialized}). */
    public ForkSupport forkSupport() {
        return node.useForQuery(this, "Fabric.forkSupport").call(() -> ForkSupport.of(node.verbs.isForkInitialized()));
    }

    /**
     * Hides registered pages from forked children, for the whole process ({@code ibv_fork_init}). It must precede
     * every registration, unless the kernel makes it needless. The JVM's usual way of starting processes does not
     * need it.
     */
    public void enableForkSupport() {
        try {
            node.useForChange(this).run(() -> node.verbs.forkInit());
        } catch (VerbsException e) {
            if (e.errno() != Errno.EINVAL.code()) {
                throw e;
            }
            if (!node.has(Call.IBV_IS_FORK_INITIALIZED) || forkSupport() != ForkSupport.UNNEEDED) {
                throw VerbsErrors.because(e, "memory has been registered already; call this first");
            }
        }
    }

    /**
     * Lists the native resources that exist, parents first. Those that were dropped and not yet released are among them,
     * and those that verbs4j makes for itself are not.
     */
    public List<ResourceInfo> resources() {
        return node.descendants().stream()
                .filter(each -> each instanceof ResourceNode resource && resource.isUsersOwn())
                .map(ResourceInfo::new)
                .toList();
    }

    /** Returns the sum of {@link ResourceInfo#pinnedBytes()}, which counts against {@code ulimit -l}, as queues do too. */
    public long pinnedBytes() {
        return resources().stream().mapToLong(ResourceInfo::pinnedBytes).sum();
    }

    /**
     * Returns the way to make this fabric fail in a test.
     *
     * @throws IllegalStateException unless it is a {@link #software()} fabric
     */
    public Faults faults() {
        FaultInjector injector = node.backend.faults();
        if (injector == null) {
            throw new IllegalStateException(node + " cannot be made to fail; use Fabric.software()");
        }
        return new Faults(this, injector);
    }

    Context sharedContext(long address, @Nullable InetAddress local) {
        return node.useForQuery(this, "Fabric.sharedContext")
                .call(() -> sharedContexts.computeIfAbsent(
                        address, _ -> new Context(this, ContextNode.borrow(node, Memory.at(address), local))));
    }

    @Override
    public boolean isOpen() {
        return node.isOpen();
    }

    /** Closes everything that was made from this fabric. */
    @Override
    public void close() {
        node.close();
    }

    @Override
    public String toString() {
        return "Fabric[" + DeviceNode.describe(node) + "]";
    }
}
