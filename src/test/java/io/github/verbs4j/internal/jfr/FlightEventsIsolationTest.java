package io.github.verbs4j.internal.jfr;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The hooks must cost nothing where nobody records, and must not outlive the library. */
@Tag("long")
class FlightEventsIsolationTest {
    @Test
    void aRuntimeWithoutJfrRunsEveryHook() {
        try (ChildProcess child = ChildProcess.startJava("--limit-modules=java.base", HooksMain.class.getName())) {
            assertThat(child.awaitSuccess()).isEqualTo("jdk.jfr false, recording false\n");
        }
    }

    @Test
    void aRuntimeWithoutJfrRunsAConnection() {
        try (ChildProcess child = ChildProcess.startJava(
                "--limit-modules=java.base",
                "io.github.verbs4j.cli.Main",
                "demo",
                "--fabric=software",
                "/proc/self/exe")) {
            assertThat(child.awaitSuccess()).contains("SHA-256");
        }
    }

    @Test
    void withNoRecordingNoEventClassIsLoaded() {
        try (ChildProcess child = ChildProcess.startJava("-Xlog:class+load", HooksMain.class.getName())) {
            String output = child.awaitSuccess();
            assertThat(output).contains("jdk.jfr true, recording false\n");
            assertThat(output.lines().filter(line -> line.matches(".*\\] (jdk\\.jfr|io.*\\.jfr\\.\\w+Event\\b).*")))
                    .singleElement()
                    .asString()
                    .contains("jdk.jfr.FlightRecorder ");
        }
    }

    @Test
    void aRunningRecordingDoesNotKeepTheClassLoader(@TempDir Path folder) {
        try (ChildProcess child = ChildProcess.startJava(
                UnloadMain.class.getName(), folder.resolve("events.jfr").toString())) {
            assertThat(child.awaitSuccess()).isEqualTo("unloaded, with 5 events\n");
        }
    }

    public static final class HooksMain {
        private HooksMain() {}

        public static void main(String[] arguments) {
            callEachHook();
            System.out.println(
                    "jdk.jfr " + ModuleLayer.boot().findModule("jdk.jfr").isPresent() + ", recording "
                            + FlightEvents.mayBeRecording());
        }

        public static void callEachHook() {
            FlightEvents.connect(null, null, null, 0, "failure");
            FlightEvents.disconnect(null, null, null, 0, "reason", "detail");
            FlightEvents.registration("device", 1, 1, "rights", false);
            FlightEvents.asyncEvent("device", "type", 0, null);
            FlightEvents.leak("resource", List.of());
            FlightEvents.leak(
                    new Object() {
                        @Override
                        public String toString() {
                            throw new StackOverflowError();
                        }
                    },
                    List.of());
        }
    }

    static final class UnloadMain {
        private UnloadMain() {}

        public static void main(String[] arguments) throws Exception {
            try (Recording recording = new Recording()) {
                recording.start();
                WeakReference<ClassLoader> loader = callInALoaderOfItsOwn();
                Await.waitUntil("the loader is collected", () -> {
                    System.gc();
                    return loader.refersTo(null);
                });
                recording.dump(Path.of(arguments[0]));
            }
            long events = RecordingFile.readAllEvents(Path.of(arguments[0])).stream()
                    .filter(event -> event.getEventType().getName().startsWith("verbs4j."))
                    .count();
            System.out.println("unloaded, with " + events + " events");
        }

        private static WeakReference<ClassLoader> callInALoaderOfItsOwn() throws Exception {
            URL[] path = Stream.of(FlightEvents.class, HooksMain.class)
                    .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
                    .toArray(URL[]::new);
            try (URLClassLoader loader = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
                loader.loadClass(HooksMain.class.getName())
                        .getMethod("callEachHook")
                        .invoke(null);
                return new WeakReference<>(loader);
            }
        }
    }
}
