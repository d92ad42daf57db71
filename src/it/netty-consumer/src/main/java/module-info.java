module consumer {
    requires io.github.verbs4j;
    requires io.netty.buffer;
    requires io.netty.common;
    requires io.netty.transport;
}
