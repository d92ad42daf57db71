package io.github.verbs4j.cli.doctor;

import io.github.verbs4j.tools.DeviceChoice;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The checks that read the kernel's files, and so work even where the libraries do not. */
final class KernelChecks {
    static final String DEVICES = "/sys/class/infiniband";

    private static final String VERBS = "/sys/class/infiniband_verbs";
    private static final String CONNECTION_MANAGER = "/sys/class/misc/rdma_cm";
    private static final Pattern LOCK_LIMIT = Pattern.compile("(?m)^Max locked memory +(unlimited|\\d{1,18}) ");
    private static final Pattern CAPABILITIES = Pattern.compile("(?m)^CapEff:\\s*(\\p{XDigit}{1,16})$");
    private static final int CAP_IPC_LOCK = 14;
    /** The demo needs about this much, so a lower limit is a failure and not a warning. */
    private static final long LEAST_LOCKED_BYTES = 2 << 20;

    /** Access.HUGE_PAGES takes pages of this size, whatever the machine's default is. */
    private static final String HUGE_PAGE_POOL = "/sys/kernel/mm/hugepages/hugepages-2048kB";

    private static final Pattern DEFAULT_HUGE_PAGE = Pattern.compile("(?m)^Hugepagesize: +(\\d{1,18}) kB$");
    // The numbers that begin a device's node_type.
    private static final String IWARP_NODE = "4:.*";
    private static final String NODE_WITHOUT_CONNECTION_MANAGER = "[567]:.*";

    private final Machine machine;
    private final DeviceChoice choice;

    KernelChecks(Machine machine, DeviceChoice choice) {
        this.machine = machine;
        this.choice = choice;
    }

    private List<String> chosenDevices() {
        return machine.list(DEVICES).stream().filter(choice::allowsDevice).toList();
    }

    private boolean isNode(String device, String type) {
        return machine.read(DEVICES + "/" + device + "/node_type").matches(type);
    }

    /** Weighs a need of the connection manager's: iWARP cannot do without it, EFA cannot use it, and the rest can. */
    Optional<Finding> forConnectionManager(Finding finding) {
        List<String> devices = chosenDevices();
        if (devices.isEmpty()) {
            return Optional.of(finding.asWarning());
        }
        if (devices.stream().allMatch(device -> isNode(device, NODE_WITHOUT_CONNECTION_MANAGER))) {
            return Optional.empty();
        }
        return Optional.of(
                devices.stream().allMatch(device -> isNode(device, IWARP_NODE)) ? finding : finding.asWarning());
    }

    List<Finding> modules() {
        return Stream.concat(
                        Stream.of(module("ib_uverbs", VERBS)),
                        forConnectionManager(module("rdma_ucm", CONNECTION_MANAGER)).stream())
                .toList();
    }

    private Finding module(String name, String sysfsPath) {
        return machine.has(sysfsPath)
                ? Finding.ok("kernel module", name + " is loaded")
                : Finding.failure(
                        "kernel module",
                        name + " is not loaded: there is no " + sysfsPath,
                        "run `sudo modprobe " + name + "`, on the host if this is a container");
    }

    Finding devices() {
        List<String> devices = machine.list(DEVICES);
        if (!devices.isEmpty()) {
            return Finding.ok("devices", "the kernel has " + String.join(", ", devices));
        }
        String network = machine.list("/sys/class/net").stream()
                .filter(name -> !name.equals("lo")
                        && machine.read("/sys/class/net/" + name + "/operstate").equals("up"))
                .findFirst()
                .orElse("INTERFACE");
        return Finding.failure(
                "devices",
                "the kernel has no RDMA device",
                "with a card, load its driver, for example `sudo modprobe mlx5_ib`",
                "without one, set up Soft-RoCE, which lets the interface's network reach it:",
                "  sudo modprobe rdma_rxe",
                "  sudo rdma link add rxe0 type rxe netdev " + network,
                "`rdma` is in the package iproute2; Ubuntu has the module in linux-modules-extra");
    }

    List<Finding> nodes() {
        Stream<Finding> verbs = machine.list(VERBS).stream()
                .filter(name ->
                        name.startsWith("uverbs") && choice.allowsDevice(machine.read(VERBS + "/" + name + "/ibdev")))
                .map(name -> node("/dev/infiniband/" + name));
        Stream<Finding> connectionManager = machine.has(CONNECTION_MANAGER)
                ? forConnectionManager(node("/dev/infiniband/rdma_cm")).stream()
                : Stream.empty();
        return Stream.concat(verbs, connectionManager).toList();
    }

    private Finding node(String path) {
        if (!machine.has(path)) {
            return Finding.failure(
                    "device node",
                    path + " is missing",
                    "give a container the nodes with `--device /dev/infiniband`; on a host run `sudo udevadm trigger`");
        }
        return machine.canReadAndWrite().test(machine.file(path))
                ? Finding.ok("device node", path + " can be read and written")
                : Finding.failure(
                        "device node",
                        "this user cannot read and write " + path,
                        "install the package rdma-core for its udev rules, or run `sudo chmod a+rw " + path + "`");
    }

    /** A machine with one good port is usable, so the faults of its other ports are only warnings. */
    List<Finding> ports() {
        List<Finding> findings = new ArrayList<>();
        boolean anyUsable = false;
        for (String device : chosenDevices()) {
            for (String number : machine.list(DEVICES + "/" + device + "/ports")) {
                if (choice.port().isPresent()
                        && !number.equals(String.valueOf(choice.port().getAsInt()))) {
                    continue;
                }
                String folder = DEVICES + "/" + device + "/ports/" + number;
                String name = device + " port " + number;
                Finding state = state(folder, name);
                findings.add(state);
                if (state.level() == Finding.Level.OK) {
                    // On iWARP a GID is only the interface's hardware address.
                    if (!isNode(device, IWARP_NODE)) {
                        findings.add(gids(folder, name));
                    }
                    anyUsable |= findings.getLast().level() == Finding.Level.OK;
                }
            }
        }
        return anyUsable ? findings.stream().map(Finding::asWarning).toList() : findings;
    }

    private Finding state(String folder, String name) {
        String state = machine.read(folder + "/state").replaceFirst("^\\d+: ", "");
        String detail = name + " is " + (state.isEmpty() ? "in an unknown state" : state);
        return switch (state) {
            case "ACTIVE" -> Finding.ok("port", detail + ", on " + machine.read(folder + "/link_layer"));
            case "INIT", "ARMED" ->
                Finding.failure(
                        "port",
                        detail,
                        "start a subnet manager, such as opensm, on one machine or switch of the network");
            default ->
                Finding.failure(
                        "port",
                        detail,
                        machine.read(folder + "/link_layer").equals("Ethernet")
                                ? "check the cable and the switch, and run `sudo ip link set " + interfaceOf(folder)
                                        + " up`"
                                : "check the link; `sudo dmesg` may have the driver's reason");
        };
    }

    private Finding gids(String folder, String name) {
        List<String> gids = machine.list(folder + "/gids").stream()
                .map(slot -> machine.read(folder + "/gids/" + slot))
                .filter(gid -> !gid.matches("(fe80)?[0:]*"))
                .toList();
        boolean ethernet = machine.read(folder + "/link_layer").equals("Ethernet");
        if (ethernet && gids.stream().allMatch(gid -> gid.startsWith("fe80:"))) {
            return Finding.failure(
                    "GIDs",
                    name + (gids.isEmpty() ? " has none" : " has only link-local ones"),
                    "give its interface an IP address: `sudo ip address add ADDRESS/PREFIX dev " + interfaceOf(folder)
                            + "`");
        }
        return gids.isEmpty()
                ? Finding.failure("GIDs", name + " has none", "check that the subnet manager has configured the port")
                : Finding.ok("GIDs", name + " has " + gids.size());
    }

    private String interfaceOf(String portFolder) {
        String name = machine.read(portFolder + "/gid_attrs/ndevs/0");
        return name.isEmpty() ? "INTERFACE" : name;
    }

    Finding lockedMemory() {
        String subject = "locked memory";
        Matcher limit = LOCK_LIMIT.matcher(machine.read("/proc/self/limits"));
        if (!limit.find()) {
            return Finding.warning(
                    subject, "/proc/self/limits does not give the limit", "see whether `ulimit -l` says unlimited");
        }
        if (limit.group(1).equals("unlimited")) {
            return Finding.ok(subject, "unlimited");
        }
        long bytes = Long.parseLong(limit.group(1));
        if (hasIpcLockCapability()) {
            return Finding.ok(
                    subject, "the limit of " + bytes / 1024 + " KiB does not bind a process with CAP_IPC_LOCK");
        }
        Finding low = Finding.failure(
                subject,
                "regions and queues together are limited to " + bytes / 1024 + " KiB",
                "add `* - memlock unlimited` to /etc/security/limits.conf and log in again",
                "for a service set LimitMEMLOCK=infinity, and for a container `--ulimit memlock=-1`");
        return bytes < LEAST_LOCKED_BYTES ? low : low.asWarning();
    }

    /** Few programs need huge pages, so having none is no fault. */
    Optional<Finding> hugePages() {
        Matcher size = DEFAULT_HUGE_PAGE.matcher(machine.read("/proc/meminfo"));
        if (!size.find()) {
            return Optional.empty();
        }
        long defaultMebibytes = Long.parseLong(size.group(1)) / 1024;
        String free = machine.read(HUGE_PAGE_POOL + "/free_hugepages");
        String detail = "the default size is " + defaultMebibytes + " MiB; Access.HUGE_PAGES takes pages of 2 MiB, ";
        if (free.isEmpty()) {
            return Optional.of(Finding.ok("huge pages", detail + "which this kernel lacks"));
        }
        // The sysctl counts pages of the default size.
        String command = defaultMebibytes == 2
                ? "sudo sysctl vm.nr_hugepages=512"
                : "echo 512 | sudo tee " + HUGE_PAGE_POOL + "/nr_hugepages";
        return Optional.of(Finding.ok(
                "huge pages",
                detail + "and " + free + " are free"
                        + (free.equals("0") ? "; if you use it, `" + command + "` sets 1 GiB aside" : "")));
    }

    /** The capability counts only in the first user namespace, which maps every user to itself. */
    private boolean hasIpcLockCapability() {
        Matcher capabilities = CAPABILITIES.matcher(machine.read("/proc/self/status"));
        return capabilities.find()
                && ((Long.parseUnsignedLong(capabilities.group(1), 16) >>> CAP_IPC_LOCK) & 1) != 0
                && machine.read("/proc/self/uid_map").matches("0 +0 +4294967295");
    }
}
