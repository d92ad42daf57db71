package io.github.verbs4j.cli.common;

import io.github.verbs4j.verbs.Availability;
import io.github.verbs4j.verbs.Fabric;
import picocli.CommandLine.TypeConversionException;

/** The values of {@code --fabric}. */
public enum FabricChoice {
    SYSTEM,
    SOFTWARE,
    AUTO;

    public static FabricChoice parse(String text) {
        return switch (text) {
            case "system" -> SYSTEM;
            case "software" -> SOFTWARE;
            case "auto" -> AUTO;
            default -> throw new TypeConversionException("\"" + text + "\" is not system, software or auto");
        };
    }

    public ChosenFabric open() {
        return switch (this) {
            case SYSTEM -> new ChosenFabric(Fabric.system(), false, "--fabric asks for it");
            case SOFTWARE -> new ChosenFabric(Fabric.software(), true, "--fabric asks for it");
            case AUTO -> {
                Availability system = Fabric.systemAvailability();
                yield system.isAvailable()
                        ? new ChosenFabric(Fabric.system(), false, system.description())
                        : new ChosenFabric(Fabric.software(), true, system.description());
            }
        };
    }
}
