package io.github.verbs4j.model;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The kinds of resource that the model knows. */
enum ResourceType {
    CONTEXT,
    PD,
    MR,
    MW,
    CHANNEL,
    CQ,
    SRQ,
    AH,
    QP,
    EVENT_CHANNEL,
    CM_ID;

    /** The kinds that exist with or without a connection manager. */
    static List<ResourceType> available(boolean hasManager) {
        return Stream.of(values())
                .filter(kind -> hasManager || (kind != EVENT_CHANNEL && kind != CM_ID))
                .toList();
    }

    /** As {@code rdma resource show} spells it. */
    String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
