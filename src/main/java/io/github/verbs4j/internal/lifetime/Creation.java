package io.github.verbs4j.internal.lifetime;

import io.github.verbs4j.internal.util.CloseStack;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Stands in the graph for a native object from before it is made until its own node has taken over. If the heap is too
 * full even to undo a failure, this stays, and closes with a parent that the object would otherwise block for good.
 */
public final class Creation extends Node {
    private final List<? extends Node> parents;
    private final Consumer<MemorySegment> undo;
    private volatile @Nullable MemorySegment made;
    private volatile @Nullable Node adopter;

    private Creation(List<? extends Node> parents, Consumer<MemorySegment> undo) {
        super(parents.getFirst().graph(), Integer.MIN_VALUE, MemorySegment.NULL, "a resource that was being made");
        this.parents = parents;
        this.undo = undo;
    }

    /** Makes the object and then its node, which may depend on these parents alone. They must be in use. */
    public static <T> T of(
            List<? extends Node> parents,
            Supplier<MemorySegment> make,
            Consumer<MemorySegment> undo,
            Function<MemorySegment, T> adopt) {
        Creation creation = new Creation(parents, undo);
        Runnable close = creation::close;
        T result;
        try {
            creation.list(true);
            parents.forEach(creation::dependOn);
            MemorySegment struct = make.get();
            creation.made = struct;
            result = adopt.apply(struct);
        } catch (RuntimeException | Error e) {
            CloseStack.undoAfter(e, close);
            throw e;
        }
        creation.made = null;
        creation.adopter = null;
        creation.list(false);
        try {
            creation.leaveParents();
        } catch (OutOfMemoryError full) {
            // It has nothing left to undo, and the result must reach the caller.
        }
        return result;
    }

    private void list(boolean listed) {
        synchronized (graph()) {
            var _ = listed ? graph().creations.add(this) : graph().creations.remove(this);
        }
    }

    /** Under the graph's monitor, as a node enters it. From then on only that node may destroy the object. */
    static void handOver(Node node) {
        List<Creation> creations = node.graph().creations;
        for (int i = 0; i < creations.size(); i++) {
            Creation creation = creations.get(i);
            MemorySegment struct = creation.made;
            if (creation.adopter == null && struct != null && struct.address() == node.address()) {
                creation.adopter = node;
            }
        }
    }

    private void leaveParents() {
        parents.forEach(this::stopDependingOn);
    }

    @Override
    protected void destroy() {
        MemorySegment struct = made;
        Node node = adopter;
        // The object's address may be another's as soon as it is destroyed.
        list(false);
        if (node != null) {
            node.close();
        } else if (struct != null) {
            undo.accept(struct);
        }
    }
}
