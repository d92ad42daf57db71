package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.QueuePairState;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.StaticRate;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Tests of the public API on the recording provider. The set-up mirrors the C driver's, in driver/main.c. */
@ExtendWith(RecorderBuild.Resolver.class)
abstract class RecordedTest {
    static final RemoteRegion REMOTE = new RemoteRegion(0x7F0000001000L, 4096, 0xF00DCAFE);
    static final int IMMEDIATE = 0x89ABCDEF;
    static final AddressVector GLOBAL_PATH = AddressVector.builder()
            .port(2)
            .lid(0xBEEF)
            .serviceLevel(11)
            .sourcePathBits(99)
            .staticRate(StaticRate.GBPS_100)
            .gid(Gid.parse("2001:db8::99"))
            .sourceGidIndex(2)
            .hopLimit(200)
            .trafficClass(184)
            .flowLabel(0xABCDE)
            .build();

    /** The binding asks these more often than a C program needs to, to check arguments. */
    private static final Pattern QUERY =
            Pattern.compile("ibv_(get|free)_device_\\w+|(ibv_)?query_(port|device|device_ex)");

    @TempDir
    Path folder;

    RecorderBuild build;
    Recorder recorder;
    Fabric fabric;
    Context context;
    ProtectionDomain pd;
    CompletionChannel channel;
    CompletionQueue cq;
    MemorySegment memory;
    MemoryRegion region;

    private final List<String> settings = new ArrayList<>();
    private String testName;

    @BeforeAll
    static void requireCompiler() {
        Gcc.newest();
    }

    @BeforeEach
    void loadProvider(RecorderBuild build, TestInfo test) throws IOException {
        // The log must not gain a destroy call for a handle that the test has dropped.
        GarbageCollection.pauseCleaner();
        this.build = build;
        recorder = new Recorder(build.library, folder.resolve("librecorder.so"));
        testName = test.getTestMethod().orElseThrow().getName();
    }

    @AfterEach
    void closeFabric() {
        if (fabric != null) {
            fabric.close();
        }
    }

    /** The binding tells providers apart by their file names. Call this before anything else. */
    final void loadAs(String fileName) throws IOException {
        recorder = new Recorder(build.library, folder.resolve(fileName));
    }

    /** Applies a setting here and in the C driver. */
    final void set(String name, long value) {
        recorder.set(name, value);
        settings.addAll(List.of(name, Long.toString(value)));
    }

    final void open() {
        fabric = recorder.openFabric();
        context = fabric.open("recorder0");
        pd = context.allocatePd();
        channel = context.createCompletionChannel();
        cq = context.createCq(
                CompletionQueueSpec.builder(100).channel(channel).vector(1).build());
        memory = recorder.memory();
        region = pd.register(memory.asSlice(0, 4096), Access.LOCAL_WRITE, Access.WINDOW_BIND);
    }

    /** The provider has no state machine, so one step is enough. */
    final QueuePair readyQueuePair(QueuePairSpec.Builder spec) {
        QueuePair queuePair = pd.createQueuePair(spec.completionQueue(cq)
                .sendDepth(30)
                .receiveDepth(20)
                .sendSges(3)
                .receiveSges(2)
                .inlineBytes(48)
                .build());
        queuePair.modify(QueuePairAttributes.builder()
                .state(QueuePairState.READY_TO_SEND)
                .initiatorDepth(4)
                .build());
        return queuePair;
    }

    final void saw(String name, long value) {
        recorder.observe(name, value);
    }

    /** C's 32-bit fields are unsigned. */
    final void saw(String name, int value) {
        saw(name, Integer.toUnsignedLong(value));
    }

    final void saw(String name, boolean value) {
        saw(name, value ? 1 : 0);
    }

    /** Runs the C scenario that has this test's name, and requires the same calls, arguments and results. */
    final void assertSameAsC() {
        assertSameAsC(testName);
    }

    final void assertSameAsC(String scenario) {
        String[] command = Stream.concat(Stream.of(build.driver.toString(), scenario), settings.stream())
                .toArray(String[]::new);
        Map<String, List<String>> fromC =
                byKind(ChildProcess.run(command).lines().toList());
        Map<String, List<String>> fromJava = byKind(recorder.log());
        assertThat(fromJava.get("call")).containsExactlyElementsOf(fromC.get("call"));
        assertThat(fromJava.get("result")).isEqualTo(fromC.get("result"));
        assertThat(fromJava.get("query")).containsAll(fromC.get("query"));
    }

    private static Map<String, List<String>> byKind(List<String> log) {
        return log.stream().collect(Collectors.groupingBy(line -> {
            String function = Recorder.functionOf(line);
            return function.equals("saw") ? "result" : QUERY.matcher(function).matches() ? "query" : "call";
        }));
    }
}
