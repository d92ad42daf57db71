package io.github.verbs4j.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** This process's sockets, as procfs lists them. */
public final class Sockets {
    private Sockets() {}

    /** Returns the number of TCP sockets that are listening or connected. */
    public static long countTcpSockets() {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            Set<String> linkTargets = descriptors.map(Sockets::readLinkTarget).collect(Collectors.toSet());
            return Stream.of("tcp", "tcp6")
                    .flatMap(table -> readRows(Path.of("/proc/self/net", table)))
                    .filter(row -> linkTargets.contains("socket:[" + row.strip().split(" +", -1)[9] + "]"))
                    .count();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Stream<String> readRows(Path table) {
        try {
            return Files.readAllLines(table).stream().skip(1);
        } catch (IOException unsupportedAddressFamily) {
            return Stream.empty();
        }
    }

    private static String readLinkTarget(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (IOException alreadyClosed) {
            return "";
        }
    }
}
