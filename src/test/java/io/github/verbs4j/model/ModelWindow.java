package io.github.verbs4j.model;

import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.WindowType;

/** The model of a memory window, with the one key that is valid for it now. */
final class ModelWindow extends ModelResource {
    final WindowType type;
    ModelRegion.Grant grant;

    ModelWindow(MemoryWindow created, ModelResource domain) {
        super(ResourceType.MW, created, domain);
        type = created.type();
    }

    void bound(ModelRegion.Grant next, ModelQueuePair by) {
        parents.removeIf(parent -> parent.kind == ResourceType.MR);
        parents.add(next.region());
        if (type == WindowType.TYPE_2) {
            parents.add(by);
        }
        grant = next;
        named = true;
    }

    boolean admits(ModelRegion.Grant offered, ModelQueuePair responder) {
        return open && offered.equals(grant) && (type == WindowType.TYPE_1 || parents.contains(responder));
    }
}
