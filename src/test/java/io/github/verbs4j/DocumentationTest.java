package io.github.verbs4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.ChildProcess;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Java in the README and the manual is real, and their links lead somewhere. */
class DocumentationTest {
    private static final Pattern JAVA_BLOCK = Pattern.compile("(?ms)^```java\\n(.*?)^```");

    private static final Pattern FENCED_BLOCK = Pattern.compile("(?ms)^```.*?^```");
    private static final Pattern RELATIVE_LINK = Pattern.compile("]\\((?!\\w+:)([^)#\\s]*)(?:#([^)\\s]*))?\\)");

    /** What the manual's fragments take as given. */
    private static final String SURROUNDINGS = """
import io.github.verbs4j.cm.*;
import io.github.verbs4j.netty.*;
import io.github.verbs4j.perf.*;
import io.github.verbs4j.socket.*;
import io.github.verbs4j.verbs.*;
import io.grpc.ManagedChannel;
import io.grpc.netty.*;
import io.netty.bootstrap.*;
import io.netty.channel.*;
import io.netty.channel.nio.NioIoHandler;
import java.lang.foreign.*;
import java.lang.invoke.VarHandle;
import java.net.*;
import java.nio.*;
import java.nio.file.Path;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;

class Fragments {
    Fabric fabric; Context context; ProtectionDomain pd; CompletionQueue cq; QueuePair qp;
    MemoryRegion region; RemoteRegion remote; Endpoint peer; InetSocketAddress address; byte[] theirs;
""";

    private static List<String> blocksOf(Path page) throws IOException {
        return JAVA_BLOCK
                .matcher(Files.readString(page))
                .results()
                .map(block -> block.group(1))
                .toList();
    }

    @Test
    void theReadmesProgramRuns(@TempDir Path folder) throws IOException {
        Path program = Files.writeString(
                folder.resolve("Hello.java"), blocksOf(Path.of("README.md")).getFirst());
        try (ChildProcess java = ChildProcess.startJava(program.toString())) {
            assertThat(java.awaitSuccess()).isEqualTo("Hello, RDMA\n");
        }
    }

    @Test
    void theFirstServerGreetsAClientInAnotherProcess(@TempDir Path folder) throws IOException {
        String program = greeting(folder);
        try (ChildProcess server = ChildProcess.startJava(program, "server", "127.0.0.1", "0")) {
            Await.waitUntil("the server listens", () -> server.readOutput().endsWith("\n"));
            assertThat(server.readOutput()).matches("listening on port \\d+\n");
            String port = server.readOutput().replaceAll("\\D", "");
            try (ChildProcess client = ChildProcess.startJava(program, "client", "127.0.0.1", port)) {
                assertThat(client.awaitSuccess()).isEqualTo("Hello from the server\n");
            }
            assertThat(server.awaitSuccess()).hasLineCount(1);
        }
    }

    @Test
    void theManualsFragmentsCompile(@TempDir Path folder) throws IOException {
        List<String> fragments = new ArrayList<>();
        try (Stream<Path> pages = Files.list(Path.of("docs"))) {
            for (Path page : pages.toList()) {
                blocksOf(page).stream()
                        .filter(block -> !block.contains("public class Greeting"))
                        .forEach(fragments::add);
            }
        }
        String methods = IntStream.range(0, fragments.size())
                .mapToObj(i -> "void fragment" + i + "() throws Exception {\n" + fragments.get(i) + "}\n")
                .collect(Collectors.joining());
        Path source = Files.writeString(folder.resolve("Fragments.java"), SURROUNDINGS + methods + "}");
        assertThat(fragments).isNotEmpty();
        runTool(
                "javac",
                "-proc:none",
                "-cp",
                System.getProperty("java.class.path"),
                source.toString(),
                greeting(folder));
    }

    @Test
    void everyRelativeLinkAndAnchorResolves() throws IOException {
        List<Path> pages = new ArrayList<>(pagesUnder(".", 1));
        for (String folder : List.of("docs", "examples", "jextract", "src")) {
            pages.addAll(pagesUnder(folder, Integer.MAX_VALUE));
        }
        assertThat(pages).contains(Path.of("./README.md"), Path.of("docs/getting-started.md"));
        for (Path page : pages) {
            assertThat(brokenLinks(page)).as("broken links in %s", page).isEmpty();
        }
    }

    @Test
    void theLinkCheckFindsMissingFilesAndHeadings(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("other.md"), "# The `demo` [FILE]\n```\n# code\n```\n");
        Path page = Files.writeString(folder.resolve("page.md"), """
                # Top
                [a](#top) [b](other.md#the-demo-file) [c](https://example.invalid/#x)
                [d](gone.md) [e](#bottom) [f](other.md#code)
                """);
        assertThat(brokenLinks(page)).containsExactly("gone.md", "#bottom", "other.md#code");
    }

    @Test
    void theReadmeListsEveryPage() throws IOException {
        assertThat(Files.readString(Path.of("README.md")))
                .contains(pagesUnder("docs", 1).stream()
                        .map(page -> "](" + page + ") |")
                        .toList());
    }

    private static List<Path> pagesUnder(String folder, int depth) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(folder), depth)) {
            return files.filter(file -> file.toString().endsWith(".md")).toList();
        }
    }

    private static List<String> brokenLinks(Path page) throws IOException {
        List<String> broken = new ArrayList<>();
        Matcher link = RELATIVE_LINK.matcher(proseOf(page));
        while (link.find()) {
            Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
            String anchor = link.group(2);
            if (!Files.exists(target) || (anchor != null && !anchorsOf(target).contains(anchor))) {
                broken.add(link.group(1) + (anchor == null ? "" : "#" + anchor));
            }
        }
        return broken;
    }

    /** As GitHub makes them from headings: in lower case, without punctuation, and with hyphens for spaces. */
    private static List<String> anchorsOf(Path page) throws IOException {
        return proseOf(page)
                .lines()
                .filter(line -> line.matches("#+ .*"))
                .map(heading -> heading.replaceAll("^#+ |[^\\w -]", "")
                        .replace(' ', '-')
                        .toLowerCase(Locale.ROOT))
                .toList();
    }

    private static String proseOf(Path page) throws IOException {
        return FENCED_BLOCK.matcher(Files.readString(page)).replaceAll("");
    }

    /** The build runs doclint without this group, which has no switch for the two tags that we leave optional. */
    @Test
    void everyPublicMemberHasJavadoc(@TempDir Path folder) {
        String modules = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(
                        entry -> entry.matches(
                                ".*/(log4j-api|jspecify|gson|picocli|HdrHistogram|netty-(common|buffer|resolver|transport)-\\d)[^/]*\\.jar"))
                .collect(Collectors.joining(File.pathSeparator));
        String report = runTool(
                "javadoc",
                "-d",
                folder.toString(),
                "-quiet",
                "-noindex",
                "--module-path",
                modules,
                "--add-modules=HdrHistogram",
                "--add-reads=io.github.verbs4j=HdrHistogram",
                "--source-path",
                "src/main/java:jextract/generated",
                "--module",
                "io.github.verbs4j",
                "-Xdoclint:missing",
                "-Xmaxwarns",
                "100000");
        assertThat(report.lines().filter(line -> line.contains(": warning: ")))
                .isNotEmpty()
                .filteredOn(line -> !line.matches(".*: no @(param .*|return)"))
                .isEmpty();
    }

    private static String greeting(Path folder) throws IOException {
        return Files.writeString(
                        folder.resolve("Greeting.java"),
                        blocksOf(Path.of("docs/getting-started.md")).getFirst())
                .toString();
    }

    private static String runTool(String name, String... arguments) {
        StringWriter messages = new StringWriter();
        PrintWriter out = new PrintWriter(messages);
        int status = ToolProvider.findFirst(name).orElseThrow().run(out, out, arguments);
        assertThat(status).as(messages.toString()).isZero();
        return messages.toString();
    }
}
