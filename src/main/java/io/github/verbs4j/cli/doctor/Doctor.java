package io.github.verbs4j.cli.doctor;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FabricUnavailableException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** Checks what verbs4j needs, from the JVM down to the device, and reports each finding as it is made. */
final class Doctor {
    private static final String PROVIDERS = "/etc/libibverbs.d";
    private static final String INSTALL_PROVIDERS =
            "install ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora, RHEL)";

    private final Machine machine;
    private final DeviceChoice choice;
    private final Consumer<Finding> report;
    private int failureCount;

    private Doctor(Machine machine, DeviceChoice choice, PrintWriter out) {
        this.machine = machine;
        this.choice = choice;
        report = finding -> {
            failureCount += finding.level() == Finding.Level.FAILED ? 1 : 0;
            finding.print(out);
        };
    }

    /** Prints each finding, and throws {@link CommandFailure} if any check failed. */
    static void runChecks(Machine machine, boolean system, DeviceChoice choice, PrintWriter out)
            throws InterruptedException {
        Doctor doctor = new Doctor(machine, choice, out);
        boolean softwareWorks = doctor.checkJvm();
        if (softwareWorks && system) {
            doctor.checkSystem();
        } else if (softwareWorks && !choice.isAutomatic()) {
            try (Fabric fabric = Fabric.software()) {
                doctor.checkDevices(fabric);
            }
        }
        if (doctor.failureCount > 0) {
            throw new CommandFailure(Text.count(doctor.failureCount, "check") + " failed"
                    + (softwareWorks ? "; --fabric software works all the same" : ""));
        }
        out.println("ready for the " + (system ? "system" : "software") + " fabric");
    }

    /** Returns whether this JVM can run verbs4j at all. */
    private boolean checkJvm() {
        // An older JDK cannot load this class; bin/verbs4j says so instead.
        report.accept(Finding.ok(
                "JDK",
                Runtime.version() + " on " + System.getProperty("os.name") + " " + System.getProperty("os.arch")));
        report.accept(
                machine.nativeAccess()
                        ? Finding.ok("native access", "enabled")
                        : Finding.warning(
                                "native access",
                                "not enabled, so the JDK warns of native calls or refuses them",
                                "start java with --enable-native-access="
                                        + Objects.requireNonNullElse(
                                                Fabric.class.getModule().getName(), "ALL-UNNAMED")));
        try (Fabric fabric = Fabric.software()) {
            fabric.open(fabric.devices().getFirst().name()).allocatePd().allocate(1, Access.LOCAL_WRITE);
            report.accept(Finding.ok("software fabric", "works; it needs nothing below, and is not hardware"));
            return true;
        } catch (FabricUnavailableException e) {
            report.accept(Finding.failure("software fabric", e.availability().description()));
            return false;
        }
    }

    private void checkSystem() throws InterruptedException {
        KernelChecks kernel = new KernelChecks(machine, choice);
        Finding verbs = library("libibverbs.so.1", "libibverbs1 (Debian, Ubuntu) or libibverbs (Fedora, RHEL)");
        report.accept(verbs);
        kernel.forConnectionManager(
                        library("librdmacm.so.1", "librdmacm1 (Debian, Ubuntu) or librdmacm (Fedora, RHEL)"))
                .ifPresent(report);
        if (machine.usesKernelsSysfs()) {
            kernel.modules().forEach(report);
            report.accept(kernel.devices());
            kernel.nodes().forEach(report);
            kernel.ports().forEach(report);
        } else {
            report.accept(Finding.ok("kernel", "not examined, because SYSFS_PATH has libibverbs look elsewhere"));
        }
        report.accept(kernel.lockedMemory());
        kernel.hugePages().ifPresent(report);
        if (verbs.level() != Finding.Level.OK) {
            return;
        }
        try (Fabric fabric = machine.system().get()) {
            report.accept(providers(fabric.devices().stream().map(Device::name).toList()));
            checkDevices(fabric);
        } catch (FabricUnavailableException e) {
            report.accept(providers(List.of()));
            if (failureCount == 0) {
                report.accept(Finding.failure("devices", e.availability().description()));
            }
        }
    }

    private Finding library(String name, String packages) {
        return machine.canLoadLibrary().test(name)
                ? Finding.ok("library", name + " loads")
                : Finding.failure("library", name + " cannot be loaded", "install " + packages);
    }

    private void checkDevices(Fabric fabric) throws InterruptedException {
        boolean anyWorks = false;
        for (Device device : choice.devices(fabric)) {
            anyWorks |= new DeviceChecks(fabric, device, choice, report).run();
        }
        if (!anyWorks && failureCount == 0) {
            report.accept(Finding.failure(
                    "verbs", "no device carried a message", "check that a port is active, with `verbs4j devices`"));
        }
    }

    private Finding providers(List<String> listed) {
        long installed = machine.list(PROVIDERS).stream()
                .filter(name -> name.endsWith(".driver"))
                .count();
        // An empty folder is no fault if a device is listed: providers can be linked in, or named by a variable.
        if (installed == 0 && listed.isEmpty()) {
            return Finding.failure("providers", PROVIDERS + " names none", INSTALL_PROVIDERS);
        }
        List<String> unserved = machine.list(KernelChecks.DEVICES).stream()
                .filter(name -> machine.usesKernelsSysfs() && !listed.contains(name))
                .toList();
        if (unserved.isEmpty()) {
            return Finding.ok(
                    "providers",
                    listed.isEmpty() ? installed + " installed" : "libibverbs lists " + String.join(", ", listed));
        }
        Finding missing = Finding.failure(
                "providers",
                "libibverbs does not list " + String.join(", ", unserved),
                "mend any module or device node above; otherwise " + INSTALL_PROVIDERS + ",",
                "in a version as new as the driver. IBV_SHOW_WARNINGS=1 has libibverbs say what it lacks");
        return listed.isEmpty() ? missing : missing.asWarning();
    }
}
