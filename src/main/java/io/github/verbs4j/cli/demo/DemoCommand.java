package io.github.verbs4j.cli.demo;

import io.github.verbs4j.cli.common.ChosenFabric;
import io.github.verbs4j.cli.common.FabricChoice;
import io.github.verbs4j.cli.common.GlobalOptions;
import io.github.verbs4j.cli.common.Subcommand;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.VerbsException;
import java.io.IOException;
import java.nio.file.Path;
import java.security.NoSuchAlgorithmException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** Runs the demo's server and client in one process. */
@Command(
        name = "demo",
        description = "Move a file by RDMA write, read it back by RDMA read, and print the SHA-256 of what came back.")
public final class DemoCommand extends Subcommand implements Callable<Integer> {
    @Parameters(arity = "0..1", paramLabel = "FILE", description = "A file or pipe. The default is the running jar.")
    @Nullable
    Path path;

    @Override
    public Integer call() throws IOException, InterruptedException, NoSuchAlgorithmException {
        GlobalOptions root = root();
        try (InputFile file = InputFile.open(path == null ? InputFile.runningJar() : path);
                CloseStack resources = new CloseStack()) {
            DemoLink link = openLink(root, root.choice.open(), resources);
            root.out.println("device: " + link.context().device().name());
            link.run(file, root.out, root.terminal);
        }
        return 0;
    }

    /** Under {@code auto}, a machine whose devices cannot run the demo is treated as one that has none. */
    static DemoLink openLink(GlobalOptions root, ChosenFabric chosen, CloseStack resources) {
        resources.add(chosen, ChosenFabric::close);
        DemoLink link;
        try {
            link = DemoLink.open(chosen.fabric(), root.deviceChoice(), resources);
        } catch (VerbsException | IllegalStateException | IllegalArgumentException e) {
            if (root.choice != FabricChoice.AUTO
                    || chosen.isSoftware()
                    || !root.deviceChoice().isAutomatic()
                    || e instanceof IllegalArgumentException) {
                root.out.println("fabric: " + chosen.describe());
                throw e;
            }
            String reason = "the machine's devices cannot run the demo: " + e.getMessage();
            return openLink(root, new ChosenFabric(Fabric.software(), true, reason), resources);
        }
        root.out.println("fabric: " + chosen.describe());
        return link;
    }
}
