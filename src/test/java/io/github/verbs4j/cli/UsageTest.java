package io.github.verbs4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.verbs.Availability;
import io.github.verbs4j.verbs.Fabric;
import java.io.PrintWriter;
import java.io.StringWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UsageTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--fabric software | give a command",
                "frobnicate | frobnicate",
                "devices --verbose | --verbose",
                "devices --fabric card | \"card\" is not system, software or auto",
                "demo one two | two",
                "perf | Missing required parameter",
                "perf copy | \"copy\" is not send, write, read or atomic",
                "perf write 127.0.0.1 --listen 127.0.0.1 | not both",
                "perf write 127.0.0.1:0 | the port is 0",
                "perf write [::1 | is not HOST",
                "perf write -s 4q | \"4q\" is not a size",
                "perf write -s 0 | the size is 0, but must be at least 1",
                "perf write -s 3G | the size is 3221225472, but must be from 1 to 2147483648",
                "perf write -s 1 -a | one size or for all sizes",
                "perf write -n 5 -D 1 | --iters or --duration",
                "perf write -D soon | not a number of seconds",
                "perf write -D 0 | the duration is 0 s",
                "perf write --timeout 0.5 | must be from 1 s",
                "perf write -l 129 | at most the send depth of 128",
                "perf write -t 4 -Q 5 | the CQ moderation is 5",
                "perf write -l 8 -Q 3 | must divide the post list",
                "perf write -I 4G | which no device allows",
                "perf write -r 4 | no receive depth",
                "perf write -c UD | use RC, UC or SRD",
                "perf write -c DC | is not RC, UC, UD or SRD",
                "perf write -A CMP_AND_SWAP | is for perf atomic",
                "perf write --latency -e | cannot use events",
                "perf write --latency -q 2 | must be 1 for latency",
                "perf read -I 8 | READ cannot be inline",
                "perf atomic -s 4 | has 8 bytes",
                "perf atomic -a | cannot run at all sizes",
                "perf atomic -A swap | is not FETCH_AND_ADD or CMP_AND_SWAP",
                "cat | give either",
                "cat 127.0.0.1 --listen 127.0.0.1 | give either",
                "cat 127.0.0.1:0 | the port is 0",
                "cat --listen 7471 | \"7471\" is not an IPv4 address",
                "cat 127.0.0.1:1 2 | give the port once",
                "cat -l ::1 70000 | the port is \"70000\"",
                "ping | give either",
                "ping 127.0.0.1 --listen 127.0.0.1 | give either",
                "ping --listen 127.0.0.1 --count 1 | --count is for the client",
                "ping 127.0.0.1:0 | the port is 0",
                "ping 127.0.0.1:70000 | verbs4j: the port is \"70000\"",
                "ping --listen [::1 | \"[::1\" is not HOST",
                "ping 127.0.0.1 --count 0 | --count is 0",
                "ping 127.0.0.1 --count many | many",
                "ping 127.0.0.1 --size 0 | --size is 0",
                "ping 127.0.0.1 --size 65536 | from 1 to 65535",
                "ping 127.0.0.1 --timeout 0 | --timeout is 0"
            })
    void badUsageGetsOneLine(String arguments, String cause) {
        Invocation command = Invocation.verbatim(arguments.split(" "));

        assertThat(command.awaitFailure(Main.BAD_USAGE)).contains(cause);
        assertThat(command.out()).isEmpty();
    }

    /** Had a host been looked up, the complaint would be about that. These names are refused with no query. */
    @ParameterizedTest
    @CsvSource({
        "--bogus ping 7174, --bogus",
        "ping --bogus 7174, --bogus",
        "ping 7174 --bogus, --bogus",
        "ping -z 7174, -z",
        "ping --listen 7174 --bogus, --bogus",
        "ping --listen --bogus, --bogus",
        "ping -9, -9",
        "ping --bogus=1, --bogus=1",
        "perf --bogus, --bogus",
        "perf --bogus write, --bogus",
        "perf write --qp-timeout 4096, --qp-timeout",
        "perf write -u 4096 -s 4q, -u",
        "perf write 7174 -F, -F",
        "perf write --listen -F, -F",
        "demo --bogus, --bogus",
        "demo -z, -z",
        "doctor -z, -z",
        "devices -z 1, -z",
        "jshell --bogus, --bogus",
        "-z, -z"
    })
    void anUnknownOptionIsReportedAsOne(String arguments, String option) {
        assertThat(Invocation.verbatim(arguments.split(" ")).awaitFailure(Main.BAD_USAGE))
                .startsWith("verbs4j: unknown option " + option + "; see `verbs4j ");
    }

    @Test
    void controlCharactersInAFailureAreEscaped() {
        assertThat(Invocation.verbatim("two\nlines\033[2J").awaitFailure(Main.BAD_USAGE))
                .contains("two\\x0alines\\x1b[2J");
    }

    @Test
    void helpNamesTheCommandsAndTheirOptions() {
        assertThat(Invocation.verbatim("--help").awaitSuccess()).contains("devices", "demo", "ping", "--fabric");
        assertThat(Invocation.verbatim("ping", "--help").awaitSuccess()).contains("--listen", "--count", "--fabric");
    }

    @Test
    void versionNamesTheProgram() {
        assertThat(Invocation.verbatim("--version").awaitSuccess())
                .startsWith("verbs4j ")
                .hasLineCount(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"--fabric software devices", "devices --fabric software"})
    void fabricGoesBeforeOrAfterTheCommand(String arguments) {
        assertThat(Invocation.verbatim(arguments.split(" ")).awaitSuccess())
                .contains("not RDMA hardware", "because --fabric asks for it", "device: soft0");
    }

    @Test
    void systemNeverFallsBackToSoftware() {
        Availability system = Fabric.systemAvailability();
        assumeFalse(system.isAvailable(), "this machine has an RDMA device");

        assertThat(Invocation.verbatim("devices", "--fabric", "system").awaitFailure(Main.FAILED))
                .isEqualTo("verbs4j: " + system.description() + "\n");
    }

    @Test
    void lostOutputIsAFailure() {
        PrintWriter closed = new PrintWriter(new StringWriter());
        closed.close();
        StringWriter err = new StringWriter();

        assertThat(Main.run(closed, new PrintWriter(err), false, "--version")).isEqualTo(Main.FAILED);
        assertThat(err.toString()).contains("cannot write to standard output");
    }

    @Test
    void aProcessExitsWithTheStatusAndPrintsNothingElse() {
        try (ChildProcess process = ChildProcess.startJava(Main.class.getName(), "ping")) {
            assertThat(process.awaitExit()).isEqualTo(Main.BAD_USAGE);
            assertThat(process.readOutput()).startsWith("verbs4j: give either").hasLineCount(1);
        }
    }
}
