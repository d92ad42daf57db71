package io.github.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import io.github.verbs4j.testing.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class JshellCommandTest {
    private static final String PROMPT = "jshell> ";

    @TempDir
    Path home;

    /** jshell reports a failed snippet and carries on, so every line of the output is checked. */
    @Test
    void theTourPrintsWhatItShouldAndNothingElse() throws IOException {
        Path script =
                Files.writeString(home.resolve("tour.jsh"), Files.readString(Path.of("examples/tour.jsh")) + "/exit\n");
        assertLinesMatch(
                List.of(
                        "fabric: software .*",
                        "connected: QueuePair\\[RC QP .*READY_TO_SEND]",
                        "written: Hello, RDMA",
                        "read: RDMA",
                        "added: 40 became 42",
                        "received: 12 bytes for request 7",
                        "refused: write of 64 bytes passes the end of the remote region.*",
                        "stale key: REMOTE_ACCESS_ERROR",
                        "again: READY_TO_SEND"),
                ChildProcess.run(jshell(script.toString())).lines().toList());
    }

    @Test
    void theManualsLinesSurviveAMistakeAndCtrlC() throws IOException {
        List<String> lines = Files.readString(Path.of("docs/jshell.md"))
                .lines()
                .dropWhile(line -> !line.equals("```jshell"))
                .skip(1)
                .takeWhile(line -> !line.equals("```"))
                .toList();
        assertThat(lines).hasSizeBetween(1, 8);
        try (Terminal terminal = new Terminal(home, jshell())) {
            assertThat(terminal.await(PROMPT).strip().lines())
                    .allMatch(line -> line.matches("fabric: .*|\\|  (Welcome|For an) .*|jshell>|"));
            String shown = "";
            for (String line : lines) {
                shown = enter(terminal, line);
                assertThat(shown).doesNotContain("|  ").doesNotContainPattern("@\\p{XDigit}{4}");
            }
            assertThat(shown).contains("==> \"Hello, RDMA\"");

            assertThat(enter(terminal, "a.post(new SendRequest().write(target.remote(), 60).from(target))"))
                    .contains("passes the end of the remote region");

            terminal.type("""
                    void onceAsleep(Runnable action) { var t = Thread.currentThread(); \
                    Thread.startVirtualThread(() -> { while (t.getState() == Thread.State.RUNNABLE) Thread.yield(); action.run(); }); }
                    """);
            terminal.await("created method");
            terminal.await(PROMPT);
            terminal.type("{ onceAsleep(() -> System.out.println(\"ASLEEP\".toLowerCase())); cq.take(); }\n");
            terminal.await("asleep");
            terminal.type("\u0003");
            terminal.await("InterruptedException");
            terminal.await(PROMPT);

            // This completion must wake a sleeper, which a lock that Ctrl-C had broken would prevent.
            assertThat(
                            enter(
                                    terminal,
                                    "{ onceAsleep(() -> a.post(new SendRequest().id(42).write(target.remote(), 8).from(target, 0, 8))); System.out.println(cq.take()); }"))
                    .contains("Completion[id 42, WRITE");
            terminal.type("/exit\n");
            assertThat(terminal.awaitExit()).isZero();
        }
    }

    @Test
    void theDeviceOptionsSteerConnectingByHand() throws IOException {
        Path script = Files.writeString(home.resolve("port.jsh"), """
                var pd = fabric.open().allocatePd();
                var qp = pd.createQueuePair(QueuePairSpec.reliable().completionQueue(pd.context().createCq(16)).build());
                qp.connect(qp.endpoint());
                var path = qp.attributes().address();
                System.out.println("port " + path.port() + ", GID " + path.sourceGidIndex().orElse(-1));
                /exit
                """);

        assertThat(ChildProcess.run(jshell("-d", "soft0", "-i", "2", "-x", "0", script.toString())))
                .endsWith("port 2, GID 0\n");
    }

    @Test
    void aMissingScriptGetsOneLine() {
        assertThat(Invocation.start("jshell", home.resolve("none.jsh")).awaitFailure(Main.FAILED))
                .contains("none.jsh", "no such file");
    }

    private static String enter(Terminal terminal, String line) throws IOException {
        terminal.type(line + "\n");
        terminal.await("\n");
        return terminal.await(PROMPT);
    }

    /** A new home folder shows any noise of a first run, and spares the user's history. */
    private String[] jshell(String... script) {
        return Stream.concat(
                        Stream.of(
                                Path.of(System.getProperty("java.home"), "bin", "java")
                                        .toString(),
                                "--enable-native-access=ALL-UNNAMED",
                                "-XX:TieredStopAtLevel=1",
                                "-Duser.home=" + home,
                                "-Duser.language=en",
                                "-cp",
                                System.getProperty("java.class.path"),
                                Main.class.getName(),
                                "jshell",
                                "--fabric",
                                "software"),
                        Stream.of(script))
                .toArray(String[]::new);
    }
}
