package io.github.verbs4j.interop;

import static io.github.verbs4j.testing.Capability.MANUAL_CONNECTION;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.verbs.Fabric;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.regex.Pattern;

/** One side of an example, on a thread of this process. */
final class Example {
    static final String HOST = "127.0.0.1";
    static final String GROUP = "239.1.2.3";

    private static final Pattern LISTENING = Pattern.compile("listening on \\S+ port (\\d+)\n");

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final BackgroundTask<Boolean> task;

    /** A ping-pong example, which meets its peer on loopback. */
    Example(String name, Fabric fabric, String role, int port, int iterations) {
        this(name, fabric, role, HOST, String.valueOf(port), String.valueOf(iterations));
    }

    Example(String name, Fabric fabric, String... arguments) {
        task = BackgroundTask.run(() -> {
            try {
                // No import can name a class of the default package.
                Class.forName(name)
                        .getMethod("run", Fabric.class, PrintStream.class, String[].class)
                        .invoke(null, fabric, new PrintStream(out, true, UTF_8), arguments);
            } catch (InvocationTargetException e) {
                throw e.getCause() instanceof Exception cause ? cause : e;
            }
        });
    }

    /** Skips the test unless the device has the example's type of queue pair, and can connect it as the example does. */
    static void assumeQueuePairType(String name) {
        switch (name) {
            case "DatagramService", "UdPingPong" -> Capability.UD.assume();
            case "RcPingPong" -> List.of(Capability.RC, MANUAL_CONNECTION).forEach(Capability::assume);
            default -> Capability.RC.assume();
        }
    }

    /** What an example prints when every message of both directions has arrived. */
    static String summary(int iterations, int messageBytes) {
        return "sent " + iterations + " and received " + iterations + " messages, with " + iterations * messageBytes
                + " bytes received";
    }

    int awaitPort() {
        Await.waitUntil(
                "the example listens",
                () -> LISTENING.matcher(out.toString(UTF_8)).find());
        return Integer.parseInt(LISTENING
                .matcher(out.toString(UTF_8))
                .results()
                .findFirst()
                .orElseThrow()
                .group(1));
    }

    void awaitJoined() {
        Await.waitUntil("the example joins", () -> out.toString(UTF_8).contains("joined "));
    }

    String awaitOutput() throws Exception {
        task.join();
        return out.toString(UTF_8);
    }
}
