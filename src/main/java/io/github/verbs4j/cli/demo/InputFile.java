package io.github.verbs4j.cli.demo;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.Text;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/** A file or pipe that is read once, in chunks. Its failures name it. */
final class InputFile implements AutoCloseable {
    private final Path path;
    private final FileChannel channel;
    private final long expectedBytes;

    private InputFile(Path path, FileChannel channel, long expectedBytes) {
        this.path = path;
        this.channel = channel;
        this.expectedBytes = expectedBytes;
    }

    static InputFile open(Path path) {
        try {
            BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
            if (attributes.isDirectory()) {
                throw new IOException("it is a directory");
            }
            return new InputFile(path, FileChannel.open(path), attributes.isRegularFile() ? attributes.size() : 0);
        } catch (IOException e) {
            throw unreadable(path, e);
        }
    }

    /** Returns the running jar, or this class's file if the classes are in a directory. */
    static Path runningJar() {
        try {
            Path code = Path.of(InputFile.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
            return Files.isDirectory(code)
                    ? code.resolve(InputFile.class.getName().replace('.', '/') + ".class")
                    : code;
        } catch (URISyntaxException e) {
            throw new CommandFailure("cannot find the running jar; give a FILE", e);
        }
    }

    /** Returns the size when it was opened, or zero if that is unknown. */
    long expectedBytes() {
        return expectedBytes;
    }

    /** Returns how many bytes it read, which is less than the chunk holds only at the end. */
    int fill(MemorySegment chunk) {
        ByteBuffer buffer = chunk.asByteBuffer();
        try {
            boolean ended = false;
            while (buffer.hasRemaining() && !ended) {
                ended = channel.read(buffer) < 0;
            }
            return buffer.position();
        } catch (IOException e) {
            throw unreadable(path, e);
        }
    }

    private static CommandFailure unreadable(Path path, IOException failure) {
        String reason = switch (failure) {
            case NoSuchFileException _ -> "no such file";
            case AccessDeniedException _ -> "permission denied";
            case FileSystemException other -> other.getReason();
            default -> failure.getMessage();
        };
        return new CommandFailure("cannot read \"" + path + "\": " + (reason == null ? failure : reason), failure);
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }

    @Override
    public String toString() {
        return Text.printable(path.toString());
    }
}
