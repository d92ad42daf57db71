package io.github.verbs4j.cli.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.verbs4j.verbs.Fabric;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * What the doctor examines.
 *
 * @param root the folder that holds {@code sys}, {@code dev}, {@code proc} and {@code etc}
 * @param usesKernelsSysfs whether libibverbs reads the kernel's sysfs, and not a tree that SYSFS_PATH names
 * @param nativeAccess whether the JVM was told to allow native calls
 * @param canLoadLibrary whether a shared library can be loaded
 * @param canReadAndWrite whether this user can read and write a file
 * @param system opens the system fabric
 */
record Machine(
        Path root,
        boolean usesKernelsSysfs,
        boolean nativeAccess,
        Predicate<String> canLoadLibrary,
        Predicate<Path> canReadAndWrite,
        Supplier<Fabric> system) {
    static Machine real() {
        return new Machine(
                Path.of("/"),
                Objects.requireNonNullElse(System.getenv("SYSFS_PATH"), "/sys").matches("/sys/*"),
                Fabric.class.getModule().isNativeAccessEnabled(),
                Machine::canLoad,
                file -> Files.isReadable(file) && Files.isWritable(file),
                Fabric::system);
    }

    private static boolean canLoad(String library) {
        try {
            var _ = SymbolLookup.libraryLookup(library, Arena.global());
            return true;
        } catch (IllegalArgumentException notLoadable) {
            return false;
        }
    }

    Path file(String absolute) {
        return root.resolve(absolute.substring(1));
    }

    boolean has(String path) {
        return Files.exists(file(path));
    }

    /** Returns the names in a folder, or none if it cannot be listed. */
    List<String> list(String folder) {
        try (Stream<Path> entries = Files.list(file(folder))) {
            return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
        } catch (IOException | UncheckedIOException e) {
            return List.of();
        }
    }

    /** Returns a file's text, or none if it cannot be read, as happens with the unused slots of a GID table. */
    String read(String path) {
        try {
            return new String(Files.readAllBytes(file(path)), UTF_8).strip();
        } catch (IOException e) {
            return "";
        }
    }
}
