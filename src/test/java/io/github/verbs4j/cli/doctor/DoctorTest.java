package io.github.verbs4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Faults;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The doctor on a made-up machine, which starts healthy, and whose device is played by the software one. */
class DoctorTest {
    private static final String PORT = "sys/class/infiniband/soft0/ports/1/";
    private static final String NODE_TYPE = "sys/class/infiniband/soft0/node_type";

    @TempDir
    Path root;

    private final Set<String> unloadable = new HashSet<>();
    private final Set<String> forbidden = new HashSet<>();
    private boolean nativeAccess = true;
    private boolean kernelsSysfs = true;
    private DeviceChoice choice = DeviceChoice.AUTOMATIC;
    private Supplier<Fabric> system = Fabric::software;

    @BeforeEach
    void makeAHealthyMachine() throws IOException {
        write("etc/libibverbs.d/rxe.driver", "driver rxe");
        write("sys/class/infiniband_verbs/abi_version", "6");
        write("sys/class/infiniband_verbs/uverbs0/ibdev", "soft0");
        write("sys/class/misc/rdma_cm/abi_version", "4");
        write("sys/class/net/down0/operstate", "down");
        write("sys/class/net/eth7/operstate", "up");
        write("dev/infiniband/uverbs0", "");
        write("dev/infiniband/rdma_cm", "");
        write(PORT + "state", "4: ACTIVE");
        write(PORT + "link_layer", "Ethernet");
        write(PORT + "gid_attrs/ndevs/0", "eth7");
        write(PORT + "gids/0", "fe80:0000:0000:0000:0200:00ff:fe00:0001");
        write(PORT + "gids/1", "0000:0000:0000:0000:0000:ffff:c000:0201");
        write(PORT + "gids/2", "0000:0000:0000:0000:0000:0000:0000:0000");
        limitLockedMemory("unlimited");
    }

    @Test
    void aHealthyMachinePasses() {
        assertThat(passing())
                .contains("soft0 port 1 has 2", "can listen on 127.0.0.1", "carries a message", "carries a datagram")
                .contains("SRD: soft0 carries a message, a read, a write", "direct path: soft0 takes the classic path")
                .doesNotContain("WARNING")
                .endsWith("ready for the system fabric\n");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "sys/class/infiniband_verbs | ib_uverbs is not loaded | sudo modprobe ib_uverbs",
                "sys/class/infiniband | the kernel has no RDMA device | sudo rdma link add rxe0 type rxe netdev eth7",
                "dev/infiniband/uverbs0 | /dev/infiniband/uverbs0 is missing | --device /dev/infiniband",
                PORT + "gids/1 | has only link-local ones | ip address add ADDRESS/PREFIX dev eth7",
                PORT + "gids | soft0 port 1 has none | ip address add",
                PORT + "state | is in an unknown state | ip link set eth7 up"
            })
    void whatIsMissingFailsWithItsRemedy(String path, String cause, String remedy) throws IOException {
        remove(path);
        assertFailsOnce(cause, remedy);
    }

    @ParameterizedTest
    @CsvSource({"1: DOWN, is DOWN, ip link set eth7 up", "2: INIT, is INIT, opensm"})
    void theOnlyPortMustBeActive(String state, String cause, String remedy) throws IOException {
        write(PORT + "state", state);
        assertFailsOnce(cause, remedy);
    }

    @Test
    void aSparePortThatIsDownIsAWarning() throws IOException {
        write("sys/class/infiniband/soft0/ports/2/state", "1: DOWN");
        assertThat(passing()).contains("WARNING port: soft0 port 2 is DOWN");
    }

    @Test
    void infiniBandNeedsOnlyItsLinkLocalGid() throws IOException {
        write(PORT + "link_layer", "InfiniBand");
        write(PORT + "gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");
        assertThat(passing()).contains("soft0 port 1 has 1");
        remove(PORT + "gids/0");
        assertFailsOnce("has none", "subnet manager");
    }

    @Test
    void aMissingLibraryNamesItsPackage() {
        unloadable.add("libibverbs.so.1");

        assertFailsOnce("libibverbs.so.1 cannot be loaded", "install libibverbs1");
    }

    @ParameterizedTest
    @CsvSource({
        "sys/class/misc, rdma_ucm is not loaded, sudo modprobe rdma_ucm",
        "dev/infiniband/rdma_cm, /dev/infiniband/rdma_cm is missing, udevadm",
        "librdmacm.so.1, librdmacm.so.1 cannot be loaded, install librdmacm1"
    })
    void theConnectionManagerMattersAsMuchAsTheDeviceNeedsIt(String missing, String cause, String remedy)
            throws IOException {
        if (missing.startsWith("lib")) {
            unloadable.add(missing);
        } else {
            remove(missing);
        }
        assertThat(passing()).containsPattern("WARNING .*" + cause).contains(remedy);

        write(NODE_TYPE, "4: RNIC");
        assertFailsOnce(cause, remedy);

        write(NODE_TYPE, "7: unspecified");
        assertThat(passing()).doesNotContain(cause, remedy);
    }

    @Test
    void withNoConnectionManagerItConnectsByHand() {
        withFaults(faults -> faults.failCall("rdma_listen", 1, "ENODEV"));

        assertThat(passing())
                .contains(
                        "WARNING connection manager: rdma_listen failed",
                        "ib_ipoib",
                        "connected by hand",
                        "except with --perftest");
    }

    @Test
    void aDeviceWithNoUdIsOnlyWarnedOf() {
        withFaults(faults -> faults.failCall("ibv_create_qp", 1, "EOPNOTSUPP"));

        assertThat(passing()).contains("WARNING UD: soft0 has no UD", "carries a message");
    }

    @Test
    void aDeviceWithNoRcGetsNoAdviceOnTheConnectionManager() throws IOException {
        write(NODE_TYPE, "7: unspecified");
        remove("sys/class/misc");
        choice = new DeviceChoice(Optional.empty(), OptionalInt.of(2), OptionalInt.empty());
        withFaults(faults -> faults.failCall("ibv_create_qp", 1, "EOPNOTSUPP"));

        assertThat(passing())
                .contains("WARNING RC: soft0 has no RC", "carries a datagram")
                .doesNotContain("rdma_ucm", "connection manager", "IP address");
    }

    @Test
    void aDeviceThatCarriesNothingFailsEvenWithoutTheKernelsFiles() throws IOException {
        kernelsSysfs = false;
        remove("sys");
        assertThat(passing()).contains("kernel: not examined");

        withFaults(faults -> {
            faults.takePortDown(1);
            faults.takePortDown(2);
        });
        assertFailsOnce("no device carried a message", "port is active");
    }

    @Test
    void aPortThatIsNotEthernetGetsNoAdviceOnInterfaces() throws IOException {
        write(PORT + "link_layer", "Unknown");
        write(PORT + "state", "1: DOWN");

        assertFailsOnce("is DOWN", "check the link");
    }

    @ParameterizedTest
    @CsvSource({
        "2048, 2 MiB, sysctl vm.nr_hugepages=512",
        "524288, 512 MiB, tee /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
    })
    void theAdviceOnHugePagesFollowsTheMachinesSize(int kibibytes, String size, String advice) throws IOException {
        write("proc/meminfo", "HugePages_Free:        9\nHugepagesize:       " + kibibytes + " kB");
        assertThat(passing())
                .contains("the default size is " + size, "this kernel lacks")
                .doesNotContain(advice);

        write("sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages", "0");
        assertThat(passing()).contains("0 are free", advice);
    }

    @Test
    void aNodeMustBeWritable() {
        forbidden.add("uverbs0");
        assertFailsOnce("cannot read and write /dev/infiniband/uverbs0", "chmod a+rw /dev/infiniband/uverbs0");
    }

    @Test
    void aDeviceNeedsAProvider() throws IOException {
        system = () -> Fabric.system(root.resolve("absent.so"), root.resolve("absent.so"));
        assertFailsOnce("libibverbs does not list soft0", "ibverbs-providers");
        remove("etc/libibverbs.d");
        assertFailsOnce("/etc/libibverbs.d names none", "ibverbs-providers");
    }

    @ParameterizedTest
    @CsvSource({
        "ibv_alloc_pd, EPERM, soft0: ibv_alloc_pd failed, dmesg",
        "rdma_accept, EINVAL, RC: soft0: rdma_accept failed, dmesg",
        "efadv_create_qp_ex, EINVAL, SRD: soft0: efadv_create_qp_ex failed, dmesg",
        "ibv_create_ah, EINVAL, UD: soft0: ibv_create_ah failed, dmesg"
    })
    void aFailedCallIsReported(String call, String errno, String cause, String remedy) {
        withFaults(faults -> faults.failCall(call, 1, errno));
        assertFailsOnce(cause, remedy);
    }

    @Test
    void theLockedMemoryLimitIsJudgedByItsSizeAndThePrivilege() throws IOException {
        limitLockedMemory("8388608");
        assertThat(passing()).contains("WARNING locked memory: regions and queues together are limited to 8192 KiB");
        limitLockedMemory("65536");
        assertFailsOnce("limited to 64 KiB", "LimitMEMLOCK");
        write("proc/self/status", "Name:\tjava\nCapEff:\t0000000000004000\nCapBnd:\t0000000000004000");
        write("proc/self/uid_map", "         0     100000      65536");
        assertFailsOnce("limited to 64 KiB", "--ulimit memlock=-1");
        write("proc/self/uid_map", "         0          0 4294967295");
        assertThat(passing()).contains("does not bind").doesNotContain("WARNING");
        remove("proc");
        assertThat(passing()).contains("WARNING locked memory", "ulimit -l");
    }

    @Test
    void nativeAccessThatWasNotEnabledNamesTheFlag() {
        nativeAccess = false;
        assertThat(passing()).contains("WARNING native access", "--enable-native-access=ALL-UNNAMED");
    }

    @Test
    void namesFromTheMachineAreEscaped() throws IOException {
        write("sys/class/infiniband/x\033[2J/node_type", "1: CA");
        assertThat(passing())
                .contains("WARNING providers: libibverbs does not list x\\x1b[2J")
                .doesNotContain("\033");
    }

    @Test
    void anotherPlatformFailsAtOnce() {
        try (ChildProcess java = ChildProcess.startJava("-Dos.arch=riscv64", Main.class.getName(), "doctor")) {
            assertThat(java.awaitExit()).isEqualTo(Main.FAILED);
            assertThat(java.readOutput()).contains("x86-64 or AArch64").endsWith("verbs4j: 1 check failed\n");
        }
    }

    @Test
    void aMachineWithNoDeviceFails() {
        assumeFalse(Fabric.systemAvailability().isAvailable(), "this machine has an RDMA device");
        Invocation doctor = Invocation.verbatim("doctor");
        assertThat(doctor.awaitFailure(Main.FAILED)).contains("failed; --fabric software works");
        assertThat(doctor.out()).contains("FAILED");
    }

    private void withFaults(Consumer<Faults> plan) {
        system = () -> {
            Fabric fabric = Fabric.software();
            plan.accept(fabric.faults());
            return fabric;
        };
    }

    private String passing() {
        StringWriter out = new StringWriter();
        assertThatCode(() -> runChecks(out)).as(out::toString).doesNotThrowAnyException();
        return out.toString();
    }

    private void assertFailsOnce(String cause, String remedy) {
        StringWriter out = new StringWriter();
        assertThatThrownBy(() -> runChecks(out))
                .as(out::toString)
                .isInstanceOf(CommandFailure.class)
                .hasMessageStartingWith("1 check failed");
        assertThat(out.toString())
                .containsPattern("(?m)^FAILED .*" + Pattern.quote(cause) + ".*(\n .*)*" + Pattern.quote(remedy));
    }

    private void runChecks(StringWriter out) throws InterruptedException {
        Doctor.runChecks(
                new Machine(
                        root,
                        kernelsSysfs,
                        nativeAccess,
                        library -> !unloadable.contains(library),
                        file -> !forbidden.contains(file.getFileName().toString()),
                        system),
                true,
                choice,
                new PrintWriter(out));
    }

    private void limitLockedMemory(String limit) throws IOException {
        write(
                "proc/self/limits",
                "Max open files            1024     4096     files\nMax locked memory         " + limit
                        + "     unlimited     bytes");
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text + "\n");
    }

    private void remove(String path) throws IOException {
        Files.move(
                root.resolve(path), Files.createTempDirectory(root, "removed").resolve("file"));
    }
}
