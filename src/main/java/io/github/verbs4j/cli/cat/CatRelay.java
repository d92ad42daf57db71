package io.github.verbs4j.cli.cat;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.ProgressLine;
import io.github.verbs4j.cli.common.Text;
import io.github.verbs4j.socket.RdmaSocket;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Copies standard input to a socket and the socket to standard output, each on a thread of its own. */
final class CatRelay {
    private static final int BUFFER_BYTES = 64 << 10;
    private static final long PROGRESS_MILLIS = 100;

    private final RdmaSocket socket;
    private final PrintWriter err;
    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong received = new AtomicLong();
    // Daemon threads, because nothing can end a read of standard input.
    private final CompletionService<Long> directions =
            new ExecutorCompletionService<>(Thread.ofPlatform().daemon().name("verbs4j-cat")::start);

    private final boolean typed = isTerminal(0);
    private final boolean shown = isTerminal(1);

    CatRelay(RdmaSocket socket, PrintWriter err) {
        this.socket = socket;
        this.err = err;
    }

    /** The JDK can only say whether standard input and output are both terminals, which here they seldom are. */
    private static boolean isTerminal(int descriptor) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString()
                    .matches("/dev/(pts/.*|tty.*|console)");
        } catch (IOException closed) {
            return false;
        }
    }

    /** If standard input was closed at the start, one of the JVM's own files has taken its descriptor. */
    static void requireInput() throws IOException {
        Path input = Path.of("/proc/self/fd/0");
        Path home = Path.of(System.getProperty("java.home")).toRealPath();
        if (Files.isSymbolicLink(input) && Files.readSymbolicLink(input).equals(home.resolve("lib/modules"))) {
            throw new CommandFailure("standard input is closed; to send nothing, give it </dev/null");
        }
    }

    /** Returns once both directions have ended and the socket is closed. */
    void run() throws IOException, InterruptedException {
        Future<?> sending = directions.submit(this::send);
        Future<?> receiving = directions.submit(this::receive);
        try (ProgressLine progress = new ProgressLine(err, isTerminal(2) && !(typed && shown))) {
            awaitEither(progress);
            if (receiving.isDone()) {
                check(receiving);
                if (typed && !sending.isDone()) {
                    progress.erase();
                    err.println("the peer has finished; press Ctrl-D to end the input");
                }
            } else if (sending.state() == Future.State.FAILED && !(sending.exceptionNow() instanceof IOException)) {
                // If it was the socket that failed, receiving ends too, once it has written out what had arrived.
                check(sending);
            }
            awaitEither(progress);
        }
        check(receiving);
        check(sending);
        socket.close();
        err.println("sent " + Text.count(sent.get(), "byte") + " and received " + Text.count(received.get(), "byte"));
    }

    private void awaitEither(ProgressLine progress) throws InterruptedException {
        while (directions.poll(PROGRESS_MILLIS, TimeUnit.MILLISECONDS) == null) {
            if (shown && received.get() > 0) {
                // The line would run into the peer's text.
                progress.erase();
            } else {
                progress.show(String.format(
                        Locale.ROOT, "sent %.1f MiB, received %.1f MiB", mebibytes(sent), mebibytes(received)));
            }
        }
    }

    private static double mebibytes(AtomicLong bytes) {
        return bytes.get() / (double) (1 << 20);
    }

    private static void check(Future<?> direction) throws IOException, InterruptedException {
        try {
            direction.get();
        } catch (ExecutionException e) {
            switch (e.getCause()) {
                case IOException failure -> throw failure;
                case RuntimeException failure -> throw failure;
                case null, default -> throw new CommandFailure(String.valueOf(e.getCause()), e);
            }
        }
    }

    private long send() throws IOException {
        InputStream in = new FileInputStream(FileDescriptor.in);
        byte[] buffer = new byte[BUFFER_BYTES];
        for (int count = read(in, buffer); count >= 0; count = read(in, buffer)) {
            socket.outputStream().write(buffer, 0, count);
            sent.addAndGet(count);
        }
        socket.shutdownOutput();
        return sent.get();
    }

    private static int read(InputStream in, byte[] buffer) {
        try {
            return in.read(buffer);
        } catch (IOException e) {
            throw new CommandFailure("cannot read standard input: " + e.getMessage(), e);
        }
    }

    private long receive() throws IOException {
        // Not System.out, which hides why a write failed.
        OutputStream out = new FileOutputStream(FileDescriptor.out);
        InputStream in = socket.inputStream();
        byte[] buffer = new byte[BUFFER_BYTES];
        for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
            try {
                out.write(buffer, 0, count);
            } catch (IOException e) {
                throw new CommandFailure("cannot write to standard output: " + e.getMessage(), e);
            }
            received.addAndGet(count);
        }
        return received.get();
    }
}
