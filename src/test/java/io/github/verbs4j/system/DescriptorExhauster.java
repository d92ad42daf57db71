package io.github.verbs4j.system;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.verbs.Fabric;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Takes every free descriptor of the process, and gives them back one at a time until a step succeeds. */
final class DescriptorExhauster {
    private static final int MOST_FOR_ONE_STEP = 40;

    private final Deque<FileInputStream> taken = new ArrayDeque<>();
    private final Map<String, List<RuntimeException>> refusals = new LinkedHashMap<>();

    /**
     * Loads the classes in advance. Loading one can need a descriptor, and the JVM never retries a load that failed.
     */
    static void loadClasses() throws IOException, ReflectiveOperationException, URISyntaxException {
        ClassLoader loader = ClassLoader.getSystemClassLoader();
        // This opens every jar, and they stay open.
        Collections.list(loader.getResources("META-INF/MANIFEST.MF"));
        for (Class<?> member : List.of(Fabric.class, DescriptorExhauster.class)) {
            Path root = Path.of(
                    member.getProtectionDomain().getCodeSource().getLocation().toURI());
            if (!Files.isDirectory(root)) {
                continue;
            }
            try (Stream<Path> files = Files.walk(root)) {
                for (String file :
                        files.map(path -> root.relativize(path).toString()).toList()) {
                    if (file.matches("io/github/verbs4j/(cm|verbs|internal|system|testing)/.*\\.class")) {
                        Class.forName(file.replace(".class", "").replace('/', '.'), false, loader);
                    }
                }
            }
        }
    }

    static int openDescriptors() {
        return requireNonNull(new File("/proc/self/fd").list()).length;
    }

    <T> T retryWithOneMoreDescriptor(String step, Callable<T> attempt) throws Exception {
        takeAll();
        for (int spare = 0; ; spare++) {
            try {
                return attempt.call();
            } catch (RuntimeException refusal) {
                if (spare == MOST_FOR_ONE_STEP) {
                    throw new AssertionError(step + " never recovered", refusal);
                }
                refusals.computeIfAbsent(step, _ -> new ArrayList<>()).add(refusal);
                taken.pop().close();
            }
        }
    }

    void release() throws IOException {
        while (!taken.isEmpty()) {
            taken.pop().close();
        }
    }

    /** Tries a step once, with no descriptor, and closes what it made if it needed none. */
    void tryWithNoDescriptor(String step, Callable<AutoCloseable> attempt) throws Exception {
        retryWithOneMoreDescriptor(step, () -> {
            if (!refusals.containsKey(step)) {
                attempt.call().close();
            }
            return step;
        });
    }

    private void takeAll() {
        try {
            while (taken.size() < 10_000) {
                taken.push(new FileInputStream("/dev/null"));
            }
        } catch (FileNotFoundException noneLeft) {
            return;
        }
        throw new AssertionError("the process has no low limit on descriptors");
    }

    Map<String, List<RuntimeException>> refusals() {
        return refusals;
    }
}
