package io.github.verbs4j.cli;

import com.google.gson.JsonObject;
import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.GlobalOptions;
import io.github.verbs4j.cli.common.Json;
import io.github.verbs4j.cli.common.Subcommand;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Lists what a fabric has. */
@Command(
        name = "devices",
        description = "List the devices with their ports, GIDs and counters, or say why there are none.")
final class DevicesCommand extends Subcommand implements Runnable {
    @Option(names = "--json", description = "Print one JSON object, and everything else on stderr.")
    boolean json;

    @Override
    public void run() {
        GlobalOptions root = root();
        try (ChosenFabric chosen = root.openFabric(json ? commandLine().getErr() : root.out)) {
            List<DeviceReport> reports = root.deviceChoice().devices(chosen.fabric()).stream()
                    .map(device -> DeviceReport.of(chosen.fabric(), device, root.deviceChoice()))
                    .toList();
            if (json) {
                JsonObject object = new JsonObject();
                object.addProperty("fabric", chosen.isSoftware() ? "software" : "system");
                object.add("devices", Json.toArray(reports, DeviceReport::toJson));
                root.out.println(Json.format(object));
            } else {
                reports.forEach(report -> report.print(root.out));
            }
            List<String> failures = reports.stream()
                    .filter(report -> report.failure() != null)
                    .map(report -> report.device().name() + ": " + report.failure())
                    .toList();
            if (!failures.isEmpty()) {
                throw new CommandFailure(String.join("; ", failures));
            }
        }
    }
}
