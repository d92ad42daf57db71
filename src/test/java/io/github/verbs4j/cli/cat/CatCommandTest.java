package io.github.verbs4j.cli.cat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.verbs4j.cli.Invocation;
import io.github.verbs4j.cli.Main;
import io.github.verbs4j.cli.Terminal;
import io.github.verbs4j.cli.common.AddressSyntax;
import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.socket.TestBytes;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.FabricTest;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command takes its process's standard input and output, so each test starts a JVM. */
@Tag("long")
class CatCommandTest extends FabricTest {
    /** Several times the memory that each process may have. */
    private static final long BYTES = Long.getLong("verbs4j.test.catBytes", 192 << 20);

    private static final int CHUNK = 1 << 16;
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    @TempDir
    Path folder;

    @Test
    void aLongStreamReachesASlowReaderWholeInBoundedMemory() throws Exception {
        try (Cat server = new Cat("--listen", "127.0.0.1:0");
                Cat client = new Cat("127.0.0.1:" + server.awaitPort())) {
            AtomicLong written = new AtomicLong();
            BackgroundTask<?> writer = BackgroundTask.run(() -> {
                for (; written.get() < BYTES; written.addAndGet(CHUNK)) {
                    client.input().write(TestBytes.bytes(1, written.get(), CHUNK));
                }
                client.input().flush();
            });
            byte[] chunk = new byte[CHUNK];
            long residentAtHalf = 0;
            for (long read = 0; read < BYTES; read += CHUNK) {
                assertThat(server.output().readNBytes(chunk, 0, CHUNK)).isEqualTo(CHUNK);
                TestBytes.check(1, read, chunk, CHUNK);
                if (read % (16 << 20) == 0) {
                    Thread.sleep(NO_EVENT_TIMEOUT);
                    assertThat(written.get() - read).as("bytes under way").isLessThan(2 << 20);
                }
                residentAtHalf = read == BYTES / 2 ? server.peakResident() + client.peakResident() : residentAtHalf;
            }
            writer.join();
            System.out.printf(
                    "cat moved %d MiB; peak resident MiB: sender %d, receiver %d%n",
                    BYTES >> 20, client.peakResident() >> 20, server.peakResident() >> 20);
            assertThat(server.peakResident() + client.peakResident() - residentAtHalf)
                    .as("growth during the second half")
                    .isLessThan(48 << 20);

            // One direction ends, and the other goes on.
            client.input().close();
            try (OutputStream reply = server.input()) {
                reply.write(new byte[] {0, -1, '\n'});
            }
            assertThat(client.output().readAllBytes()).containsExactly(0, -1, '\n');
            assertThat(server.output().read()).isEqualTo(-1);
            assertThat(client.awaitExit(0)).endsWith("\nsent " + BYTES + " bytes and received 3 bytes\n");
            assertThat(server.awaitExit(0)).startsWith("fabric: software").doesNotContain("\r");
        }
    }

    @Test
    void aKilledPeerIsAResetAndNeverTheEndOfTheStream() throws Exception {
        try (Cat server = new Cat("-l", "127.0.0.1", "0")) {
            try (Cat client = new Cat("-d", "soft0", "127.0.0.1", "" + server.awaitPort())) {
                client.input().write(7);
                client.input().flush();
                assertThat(server.output().read()).isEqualTo(7);
            }
            assertThat(server.awaitExit(Main.FAILED)).contains("\nverbs4j: Connection reset: ");
        }
    }

    @Test
    void lostOutputFailsTheCommandAndResetsThePeer() throws Exception {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, ANY_PORT);
                Cat client = new Cat(AddressSyntax.format(listener.localAddress()));
                RdmaSocket peer = listener.accept(TEST_TIMEOUT).readTimeout(TEST_TIMEOUT)) {
            client.output().close();
            peer.outputStream().write(7);
            assertThat(client.awaitExit(Main.FAILED)).contains("\nverbs4j: cannot write to standard output: ");
            assertThatThrownBy(peer.inputStream()::read).hasMessageStartingWith("Connection reset");
        }
    }

    @Test
    void aTerminalShowsProgressWhileTheDataIsRedirected() throws Exception {
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, ANY_PORT)) {
            Path file = folder.resolve("received");
            String[] command = Stream.concat(
                            Stream.of("sh", "-c", "exec \"$@\" >\"$0\"", file.toString()),
                            command(AddressSyntax.format(listener.localAddress())).stream())
                    .toArray(String[]::new);
            byte[] sent = TestBytes.bytes(2, 0, 1 << 20);
            try (Terminal terminal = new Terminal(folder, command);
                    RdmaSocket peer = listener.accept(TEST_TIMEOUT)) {
                peer.outputStream().write(sent);
                terminal.await("sent 0.0 MiB, received 1.0 MiB");
                peer.shutdownOutput();
                terminal.await("the peer has finished; press Ctrl-D");
                terminal.type("\4");
                assertThat(terminal.awaitExit()).isZero();
            }
            assertThat(file).hasBinaryContent(sent);
        }
    }

    @Test
    void aClosedInputIsRefused() {
        String[] command = Stream.concat(
                        Stream.of("sh", "-c", "exec \"$@\" <&-", "sh"), command("-l", "127.0.0.1:0").stream())
                .toArray(String[]::new);
        try (ChildProcess cat = ChildProcess.start(command)) {
            assertThat(cat.awaitExit()).isEqualTo(Main.FAILED);
            assertThat(cat.readOutput()).startsWith("verbs4j: standard input is closed");
        }
    }

    @Test
    void findingNobodySaysWhatTheSoftwareFabricReaches() throws IOException {
        RdmaServerSocket listener = RdmaServerSocket.bind(fabric, ANY_PORT);
        listener.close();
        Invocation client = Invocation.start("cat", listener.localAddress());
        assertThat(client.awaitExit()).isEqualTo(Main.FAILED);
        assertThat(client.err()).contains("verbs4j: Connection refused: nobody listens", "only software fabrics");
        assertThat(client.out()).isEmpty();
    }

    private static List<String> command(String... arguments) {
        return Stream.concat(
                        Stream.of(
                                Path.of(System.getProperty("java.home"), "bin", "java")
                                        .toString(),
                                "--enable-native-access=ALL-UNNAMED",
                                "-Xmx24m",
                                "-XX:MaxDirectMemorySize=8m",
                                "-XX:+UseSerialGC",
                                "-XX:TieredStopAtLevel=1",
                                "-cp",
                                System.getProperty("java.class.path"),
                                Main.class.getName(),
                                "--fabric=software",
                                "cat"),
                        Stream.of(arguments))
                .toList();
    }

    /** The command in a small JVM, with pipes for its input and output. Closing kills it. */
    private final class Cat implements AutoCloseable {
        private static final Pattern LISTENING = Pattern.compile("listening on \\S+:(\\d+)\n");
        private static final Pattern PEAK_RESIDENT = Pattern.compile("VmHWM:\\s+(\\d+) kB");

        private final Path errors = Files.createTempFile(folder, "cat", ".txt");
        private final Process process;

        Cat(String... arguments) throws IOException {
            process = new ProcessBuilder(command(arguments))
                    .redirectError(errors.toFile())
                    .start();
        }

        OutputStream input() {
            return process.getOutputStream();
        }

        InputStream output() {
            return process.getInputStream();
        }

        int awaitPort() {
            Await.waitUntil("cat listens", () -> LISTENING.matcher(said()).find() || !process.isAlive());
            return (int) find(LISTENING, said());
        }

        long peakResident() throws IOException {
            return find(PEAK_RESIDENT, Files.readString(Path.of("/proc/" + process.pid(), "status"))) << 10;
        }

        private static long find(Pattern pattern, String text) {
            Matcher found = pattern.matcher(text);
            assertThat(found.find()).as("%s in %s", pattern, text).isTrue();
            return Long.parseLong(found.group(1));
        }

        String awaitExit(int status) {
            Await.waitUntil("cat ends", () -> !process.isAlive());
            assertThat(process.exitValue()).as("exit status, after %s", said()).isEqualTo(status);
            return said();
        }

        private String said() {
            try {
                return Files.readString(errors);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void close() {
            // Through the handle, which leaves the pipes open. Otherwise the end of its input could overtake the
            // signal.
            process.toHandle().destroyForcibly();
            process.onExit().join();
        }
    }
}
