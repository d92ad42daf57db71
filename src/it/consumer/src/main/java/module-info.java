module consumer {
    requires io.github.verbs4j;
}
