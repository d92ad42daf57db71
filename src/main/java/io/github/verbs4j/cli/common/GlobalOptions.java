package io.github.verbs4j.cli.common;

import io.github.verbs4j.tools.DeviceChoice;
import java.io.PrintWriter;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The options and output that every command shares. */
public class GlobalOptions {
    public final PrintWriter out;
    public final boolean terminal;

    @Option(
            names = "--fabric",
            paramLabel = "system|software|auto",
            scope = CommandLine.ScopeType.INHERIT,
            description = "The default, auto, is system if the machine has an RDMA device, and otherwise software.")
    public FabricChoice choice = FabricChoice.AUTO;

    @Option(
            names = {"-d", "--device", "--ib-dev"},
            paramLabel = "NAME",
            scope = CommandLine.ScopeType.INHERIT,
            description = "The device to use, as the command devices lists it.")
    @Nullable
    String device;

    @Option(
            names = {"-i", "--device-port", "--ib-port"},
            paramLabel = "N",
            scope = CommandLine.ScopeType.INHERIT,
            description = "The port of the device, counting from 1.")
    @Nullable
    Integer port;

    @Option(
            names = {"-x", "--gid-index"},
            paramLabel = "N",
            scope = CommandLine.ScopeType.INHERIT,
            description = "The GID to send from. On RoCE it decides the IP address.")
    @Nullable
    Integer gidIndex;

    public GlobalOptions(PrintWriter out, boolean terminal) {
        this.out = out;
        this.terminal = terminal;
    }

    public DeviceChoice deviceChoice() {
        return new DeviceChoice(
                Optional.ofNullable(device),
                port == null ? OptionalInt.empty() : OptionalInt.of(port),
                gidIndex == null ? OptionalInt.empty() : OptionalInt.of(gidIndex));
    }

    /** Opens the chosen fabric, and prints which it is and why. */
    public ChosenFabric openFabric(PrintWriter statusOut) {
        ChosenFabric chosen = choice.open();
        statusOut.println("fabric: " + chosen.describe());
        return chosen;
    }
}
