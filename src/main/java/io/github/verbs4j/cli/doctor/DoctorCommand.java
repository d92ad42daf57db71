package io.github.verbs4j.cli.doctor;

import io.github.verbs4j.cli.common.FabricChoice;
import io.github.verbs4j.cli.common.Subcommand;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** Prints the doctor's findings, and fails if any check did. */
@Command(name = "doctor", description = "Check what RDMA needs on this machine, and say how to mend what is missing.")
public final class DoctorCommand extends Subcommand implements Callable<Integer> {
    @Override
    public Integer call() throws InterruptedException {
        Doctor.runChecks(Machine.real(), root().choice != FabricChoice.SOFTWARE, root().deviceChoice(), root().out);
        return 0;
    }
}
