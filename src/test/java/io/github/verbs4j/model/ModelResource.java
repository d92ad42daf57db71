package io.github.verbs4j.model;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.lifetime.Node;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** The expected state of one resource, together with its real handle. */
class ModelResource {
    final ResourceType kind;
    /** Closing any of these closes this. */
    final Set<ModelResource> parents = new LinkedHashSet<>();
    /** The handles that this one's handle keeps reachable, even after closing. */
    final Set<ModelResource> keeps = new LinkedHashSet<>();
    /** The receives of a queue pair or a shared receive queue, oldest first. */
    final Deque<Receive> receives = new ArrayDeque<>();

    final ModelResource context;
    final ModelResource domain;
    /** Lets the test read the real state after the handle has been collected. It does not keep the handle reachable. */
    final Node node;

    String name;
    boolean open = true;
    boolean reachable = true;
    /** Whether a request or a peer could name it. */
    boolean named;
    /** True for an id with no device, which {@code rdma resource show} leaves out. */
    boolean unlisted;

    private final WeakReference<AutoCloseable> handle;
    private AutoCloseable held;

    /** A receive of a whole slot. */
    record Receive(long id, ModelRegion region, int offset) {}

    ModelResource(ResourceType kind, AutoCloseable created, ModelResource... madeFrom) {
        this.kind = kind;
        Stream.of(madeFrom).filter(Objects::nonNull).forEach(parents::add);
        keeps.addAll(parents);
        ModelResource first = parents.stream().findFirst().orElse(null);
        context = kind == ResourceType.CONTEXT ? this : first == null ? null : first.context;
        domain = kind == ResourceType.PD ? this : first == null ? null : first.domain;
        held = created;
        handle = new WeakReference<>(created);
        node = nodeOf(created);
    }

    private static Node nodeOf(AutoCloseable handle) {
        try {
            Field field = handle.getClass().getDeclaredField("node");
            field.setAccessible(true);
            return (Node) field.get(handle);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(handle.getClass() + " has no node", e);
        }
    }

    /** The handle, which the model must hold to be reachable. */
    final <T> T as(Class<T> type) {
        return type.cast(requireNonNull(handle.get(), () -> this + " was collected, but should be reachable"));
    }

    final boolean isHeld() {
        return held != null;
    }

    final void drop() {
        held = null;
    }

    final boolean isHandleGone() {
        return handle.refersTo(null);
    }

    final ModelResource parent(ResourceType wanted) {
        return parents.stream()
                .filter(parent -> parent.kind == wanted)
                .findFirst()
                .orElse(null);
    }

    /** Runs when the model closes it. */
    void closed() {}

    @Override
    public final String toString() {
        return name;
    }
}
