package io.github.verbs4j.verbs;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.github.verbs4j.internal.lifetime.Mapping;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Require;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/** Maps part of a file and registers it, in the first way that the kernel accepts. */
final class FileRegistration {
    /** A {@code ByteBuffer} cannot cover a large copy, so the file is read in pieces. */
    private static final long READ_BYTES = 1 << 30;

    private final ProtectionDomain domain;
    private final Path path;
    private final long offset;
    private final long bytes;
    private final Access[] access;
    private final int rights;

    FileRegistration(ProtectionDomain domain, Path path, long offset, long bytes, Access[] access) {
        this.domain = domain;
        this.path = path;
        this.offset = offset;
        this.bytes = bytes;
        this.access = access;
        rights = Registration.rights(access);
    }

    MemoryRegion register() throws IOException {
        return domain.node.useForChange(domain).call(() -> {
            Registration.requireSize(domain.node, bytes);
            // Opening a FIFO would wait for its other end.
            if (!Files.readAttributes(path, BasicFileAttributes.class).isRegularFile()) {
                throw new FileSystemException(path.toString(), null, "only a regular file can be registered");
            }
            return (rights & Access.LOCAL_WRITE.bit) != 0 ? forWriting() : forReading();
        });
    }

    private MemoryRegion forWriting() throws IOException {
        try (FileChannel file = FileChannel.open(path, READ, WRITE)) {
            return own(map(file, FileChannel.MapMode.READ_WRITE), false);
        } catch (VerbsException e) {
            throw cannotPin(e)
                    ? VerbsErrors.because(
                            e,
                            "the pages of " + path + " cannot be pinned for writing, which Linux 6.5 and later refuse"
                                    + " for a file on a disk; put it on tmpfs or hugetlbfs, or use ON_DEMAND")
                    : e;
        }
    }

    /** A read-only mapping comes first, because pinning a writable one marks its pages as changed. */
    private MemoryRegion forReading() throws IOException {
        try (FileChannel file = FileChannel.open(path, READ)) {
            try {
                return own(map(file, FileChannel.MapMode.READ_ONLY).readOnly(), false);
            } catch (VerbsException e) {
                if (!cannotPin(e)) {
                    throw e;
                }
                return withoutReadOnlyMapping(file, e);
            }
        }
    }

    private MemoryRegion withoutReadOnlyMapping(FileChannel readable, VerbsException refusal) throws IOException {
        String obstacle;
        try (FileChannel writable = FileChannel.open(path, READ, WRITE)) {
            return own(map(writable, FileChannel.MapMode.READ_WRITE).readOnly(), false);
        } catch (FileSystemException notWritable) {
            obstacle = "let this process open " + path + " for writing";
        } catch (VerbsException e) {
            if (!cannotPin(e)) {
                throw e;
            }
            obstacle = "a writable mapping of " + path + " was refused too, so move it to another file system";
        }
        Registration.requireCopyAllowed(refusal, access, obstacle);
        MemoryRegion region = own(copy(readable).readOnly(), true);
        Registration.warnOfCopy(bytes);
        return region;
    }

    private static boolean cannotPin(VerbsException failure) {
        return failure.errno() == Errno.EFAULT.code();
    }

    private Mapping map(FileChannel file, FileChannel.MapMode mode) throws IOException {
        // Mapping beyond the end would lengthen the file.
        Require.within(offset, bytes, file.size(), path);
        return Mapping.of(file, mode, offset, bytes);
    }

    private Mapping copy(FileChannel file) throws IOException {
        Mapping copy = Registration.map(bytes, false);
        try {
            for (long done = 0; done < bytes; ) {
                int read = file.read(
                        Memory.at(copy.address() + done, Math.min(READ_BYTES, bytes - done))
                                .asByteBuffer(),
                        offset + done);
                if (read < 0) {
                    throw Registration.truncated(bytes);
                }
                done += read;
            }
            return copy;
        } catch (IOException | RuntimeException e) {
            CloseStack.undoAfter(e, copy::release);
            throw e;
        }
    }

    private MemoryRegion own(Mapping mapping, boolean isCopy) {
        return Registration.own(domain, mapping, mapping.address(), rights, isCopy);
    }
}
