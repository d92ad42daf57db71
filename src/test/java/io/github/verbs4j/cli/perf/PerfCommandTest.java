package io.github.verbs4j.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import java.util.Optional;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Needs(Capability.RC)
class PerfCommandTest extends ContractTest {
    private static Invocation perf(String arguments) {
        return Invocation.start((Object[]) ("perf " + arguments).split(" "));
    }

    private static String host() {
        return TestFabric.getIpv4Address().getHostAddress();
    }

    @Test
    void bandwidthHasPerftestsColumns() {
        String output =
                perf("write -s 4k -n 50 -t 16 -l 4 -Q 2 -q 2 --warm-up 0").awaitSuccess();
        assertThat(output)
                .contains("send depth 16", "post list 4", "CQ moderation 2")
                .containsPattern(
                        "#bytes +#iterations +BW peak\\[MiB/sec] +BW average\\[MiB/sec] +MsgRate\\[Mpps]\n +4096 +100( +\\d+\\.\\d+){3}\n");
        if (!TestFabric.isSystem() || TestFabric.isVm()) {
            assertThat(output).contains("not the speed of RDMA hardware");
        }
    }

    @Test
    @Needs({Capability.CONNECTION_MANAGER, Capability.ATOMICS})
    void aServerAndItsClientPrintTheSameLatencies() {
        String settings = " --latency -n 20 --warm-up 0.01 -A cmp_and_swap";
        try (Invocation server = perf("atomic --listen " + host() + ":0" + settings)) {
            String output = perf("atomic " + host() + ":" + server.awaitPort() + settings + " -e")
                    .awaitSuccess();
            assertThat(output)
                    .contains("COMPARE_AND_SWAP")
                    .containsPattern("t_typical\\[usec].*99\\.9%\\[usec]\n +8 +20( +\\d+\\.\\d\\d){7}\n");
            assertThat(server.awaitSuccess()).endsWith(output.substring(output.indexOf("#bytes")));
        }
    }

    @Test
    @Needs(Capability.UD)
    void jsonIsAloneOnStandardOutput() {
        Invocation command = perf("send --latency -c ud -I 16 -n 20 --warm-up 0 --json");
        assertThat(command.awaitExit()).as(command.err()).isZero();
        assertThat(command.err()).startsWith("fabric: ");
        assertThat(command.out())
                .hasLineCount(1)
                .startsWith("{\"fabric\": ")
                .endsWith("}}]}\n")
                .contains(
                        "\"queue_pair_type\": \"UD\"",
                        "\"inline_bytes\": 16",
                        "[{\"bytes\": 2, \"iterations\": 20, \"lost\": 0,",
                        "\"p999\": ");
        if (!TestFabric.isSystem()) {
            assertThat(command.out()).contains("\"note\": \"soft0 is software");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "atomic, ATOMICS, has no atomic operations; measure reads",
        "send -c UD, UD, the transport is UD",
        "write -c UC, UC, the transport is UC",
        "send -c SRD, SRD, the transport is SRD"
    })
    void whatTheDeviceLacksIsRefusedWithTheWayRoundIt(String run, Capability needed, String refusal) {
        Invocation command = perf(run + " -s 8 -n 5 --warm-up 0");

        if (needed.isPresent()) {
            assertThat(command.awaitSuccess()).containsPattern("\n +8 +5 ");
        } else {
            assertThat(command.awaitFailure(Main.FAILED)).contains(refusal).containsPattern("; (use|measure) ");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ping", "perf write"})
    @Needs(Capability.ISOLATED_NETWORK)
    void aServerListensOrSaysThatItNeedsTheConnectionManager(String command) {
        boolean canListen = Capability.CONNECTION_MANAGER.isPresent();
        String address = (canListen ? host() : "0.0.0.0") + ":0";
        try (Invocation server = Invocation.start((Object[]) (command + " --listen " + address).split(" "))) {
            if (canListen) {
                assertThat(server.awaitPort()).isPositive();
            } else {
                assertThat(server.awaitFailure(Main.FAILED))
                        .contains("needs the connection manager", "works without them");
            }
        }
    }

    /** Only the software fabric's connection manager meets a TCP server. */
    @Test
    void perftestOnOneSideOnlyIsNamedOnBoth() {
        Assumptions.assumeFalse(TestFabric.isSystem(), "needs the software fabric");
        String advice = "give --perftest to both sides or to neither";
        try (Invocation server = perf("write --perftest --listen 127.0.0.1:0")) {
            assertThat(perf("write 127.0.0.1:" + server.awaitPort()).awaitFailure(Main.FAILED))
                    .contains(advice);
            assertThat(server.awaitFailure(Main.FAILED)).contains(advice);
        }
        try (Invocation server = perf("write -c SRD --listen 127.0.0.1:0")) {
            assertThat(perf("write -c SRD --perftest 127.0.0.1:" + server.awaitPort())
                            .awaitFailure(Main.FAILED))
                    .contains(advice);
            assertThat(server.awaitFailure(Main.FAILED)).contains(advice);
        }
    }

    @Test
    void aListThatIsCutIsReportedWithTheDepthThatAvoidsIt() {
        String run = "send -s 8 -n 32 -t 16 -l 16 --warm-up 0 -r ";
        assertThat(perf(run + 16).awaitSuccess()).contains("cut each list to 13", "--rx-depth 32");
        assertThat(perf(run + 32).awaitSuccess()).doesNotContain("cut each list");
    }

    @Test
    void perftestsProtocolNeedsNoConnectionManagerAndRefusesIwarp() {
        String settings = "read --latency --perftest -n 20 --warm-up 0 -m 1k -S 1 --json ";
        if (!Capability.MANUAL_CONNECTION.isPresent()) {
            assertThat(perf(settings.replace("--json ", "127.0.0.1")).awaitFailure(Main.FAILED))
                    .contains("is iWARP");
            assertThat(perf("read -S 1").awaitFailure(Main.FAILED)).contains("is iWARP, where TCP chooses the path");
            return;
        }
        try (Invocation server =
                perf(settings.replace("--json ", "--listen 127.0.0.1 -p 0").replace("-m 1k", "-m 512"))) {
            Invocation client = perf(settings + "127.0.0.1 -p " + server.awaitPort());

            assertThat(client.awaitExit()).as(client.err()).isZero();
            assertThat(client.out())
                    .contains(
                            "\"perftest\": true, \"service_level\": 1, \"traffic_class\": 0, \"mtu\": 512",
                            "\"iterations\": 20");
            assertThat(server.awaitSuccess())
                    .contains("only the client has figures")
                    .doesNotContain("#bytes");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "write -c SRD -m 1024 | SRD has no path MTU",
                "write --perftest -m 1500 | must be 256, 512, 1024, 2048 or 4096",
                "write --perftest -S 16 | the service level is 16, but must be from 0 to 15",
                "write --perftest --tclass 256 | the traffic class is 256, but must be from 0 to 255",
                "send --perftest -D 5 | give both sides a number of iterations",
                "write -p 5 | --port needs an ADDRESS",
                "write 127.0.0.1 -p 65536 | must be from 0 to 65535",
                "write 127.0.0.1:6 -p 5 | give only one"
            })
    void badPortAndPathOptionsAreBadUsage(String arguments, String message) {
        assertThat(perf(arguments).awaitFailure(Main.BAD_USAGE)).contains(message);
    }

    @Test
    void theResultSaysWhichPathWasTakenAndWhy() {
        String run = "write -s 8 -n 300 --warm-up 0";
        Optional<String> whyNot = fabric.open()
                .createCq(CompletionQueueSpec.builder(1).direct(true).build())
                .whyNotDirect();
        Invocation direct = perf(run + " --direct --json");

        assertThat(direct.awaitExit()).as(direct.err()).isZero();
        assertThat(direct.err())
                .endsWith("data path: "
                        + whyNot.map(reason -> "classic, because " + reason).orElse("direct") + "\n");
        assertThat(direct.out())
                .contains("\"data_path\": "
                        + whyNot.map(reason -> "\"classic\", \"why_not_direct\": \"" + reason + "\", ")
                                .orElse("\"direct\", \"results\""));
        assertThat(perf(run).awaitSuccess())
                .endsWith("data path: classic, because the direct path was not asked for\n");
    }

    @Test
    void aTerminalShowsProgress() {
        try (Invocation command = Invocation.onTerminal("perf", "read", "-s", 8, "-D", 120, "--warm-up", 0)) {
            Await.waitUntil(
                    "progress shows",
                    () -> Pattern.compile("\r8 bytes: \\d+ iterations? \\(\\d+%\\)")
                            .matcher(command.out())
                            .find());
        }
    }

    @Test
    @Needs(Capability.CONNECTION_MANAGER)
    void differentSettingsGetOneLineOnEachSide() {
        try (Invocation server = perf("write --listen " + host() + ":0")) {
            assertThat(perf("read " + host() + ":" + server.awaitPort()).awaitFailure(Main.FAILED))
                    .contains("WRITE bandwidth there and READ bandwidth here");
            assertThat(server.awaitFailure(Main.FAILED)).contains("READ bandwidth there and WRITE bandwidth here");
        }
    }
}
