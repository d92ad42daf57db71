import org.jspecify.annotations.NullMarked;

/**
 * RDMA for Java. Start at {@link io.github.verbs4j.verbs.Fabric}, and run with
 * {@code --enable-native-access=io.github.verbs4j}.
 */
@NullMarked
module io.github.verbs4j {
    requires org.apache.logging.log4j;
    requires transitive org.jspecify;
    requires static com.google.gson;
    requires static info.picocli;
    requires static io.netty.buffer;
    requires static io.netty.common;
    requires static io.netty.transport;
    requires static jdk.jfr;
    requires static jdk.jshell;

    exports io.github.verbs4j.cm;
    exports io.github.verbs4j.netty;
    exports io.github.verbs4j.perf;
    exports io.github.verbs4j.socket;
    exports io.github.verbs4j.verbs;

    opens io.github.verbs4j.cli to
            info.picocli;
    opens io.github.verbs4j.cli.cat to
            info.picocli;
    opens io.github.verbs4j.cli.common to
            info.picocli;
    opens io.github.verbs4j.cli.demo to
            info.picocli;
    opens io.github.verbs4j.cli.doctor to
            info.picocli;
    opens io.github.verbs4j.cli.perf to
            info.picocli;
    opens io.github.verbs4j.cli.ping to
            info.picocli;
}
