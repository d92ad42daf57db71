package io.github.verbs4j.bench;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** One caller in one case. Its name, such as {@code write32_direct}, starts the keys of its figures. */
record Entry(Case of, Caller caller) {
    /** Those that get a JVM of their own. */
    static List<Entry> all() {
        return Case.all().stream()
                .flatMap(each -> Stream.of(Caller.values())
                        .filter(caller -> caller.enters(each))
                        .map(caller -> new Entry(each, caller)))
                .toList();
    }

    static Entry named(String name) {
        return all().stream()
                .filter(entry -> entry.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("no entry is named " + name));
    }

    /** Empty if the queues did not get the path that they asked for, since its figures would be another path's. */
    Optional<Contender> open() throws IOException {
        Contender contender = caller.open(of);
        if (contender instanceof JavaContender java) {
            Optional<String> reason = java.queues.shortfall(caller);
            if (reason.isPresent()) {
                System.out.println(name() + " is left out: " + reason.get());
                contender.close();
                return Optional.empty();
            }
        }
        return Optional.of(contender);
    }

    String name() {
        return of.name() + "_" + caller.key;
    }

    String key(String figure) {
        return name() + "_" + figure;
    }

    String ratioTo(Caller rival) {
        return key("vs_" + rival.key);
    }
}
