package io.github.verbs4j.cli.common;

import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.VerbsException;

/** An open fabric, and why it is the one in use. */
public record ChosenFabric(Fabric fabric, boolean isSoftware, String reason) implements AutoCloseable {
    public static final String SOFTWARE_SCOPE_NOTE =
            "the software fabric reaches only software fabrics on this machine";

    public String describe() {
        return (isSoftware ? "software (Java code, not RDMA hardware)" : "system") + ", because " + reason;
    }

    /** Explains the failure of a command that meets its peer by the connection manager, if that has no device. */
    public RuntimeException explain(VerbsException failure, String command, String alternative) {
        try (Listener _ = Listener.bindLocal(fabric)) {
            return failure;
        } catch (VerbsException cause) {
            return new CommandFailure(
                    command + " needs the connection manager and an IP address on the device, but " + cause.getMessage()
                            + "; `verbs4j doctor` says what is missing, and on InfiniBand and RoCE " + alternative
                            + " works without them",
                    failure);
        }
    }

    @Override
    public void close() {
        fabric.close();
    }
}
