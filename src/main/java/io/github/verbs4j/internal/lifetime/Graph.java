package io.github.verbs4j.internal.lifetime;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** What the nodes of one fabric share. Its monitor guards their edges and uses, and is never held across a C call. */
public final class Graph {
    final Function<String, RuntimeException> closedError;
    final boolean tracksResources = Boolean.getBoolean(CreationTrace.PROPERTY);
    final Runnable beforePointerEscapes;
    final List<Creation> creations = new ArrayList<>();

    public Graph(Function<String, RuntimeException> closedError, Runnable beforePointerEscapes) {
        this.beforePointerEscapes = beforePointerEscapes;
        this.closedError = closedError;
    }
}
