package io.github.verbs4j.model;

import static io.github.verbs4j.model.ResourceType.AH;
import static io.github.verbs4j.model.ResourceType.CHANNEL;
import static io.github.verbs4j.model.ResourceType.CM_ID;
import static io.github.verbs4j.model.ResourceType.CONTEXT;
import static io.github.verbs4j.model.ResourceType.CQ;
import static io.github.verbs4j.model.ResourceType.EVENT_CHANNEL;
import static io.github.verbs4j.model.ResourceType.MR;
import static io.github.verbs4j.model.ResourceType.MW;
import static io.github.verbs4j.model.ResourceType.PD;
import static io.github.verbs4j.model.ResourceType.QP;
import static io.github.verbs4j.model.ResourceType.SRQ;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The rules of closing and collection as the manual states them, applied to the model alone. */
final class LifetimeRules {
    private final List<ModelResource> all = new ArrayList<>();

    <R extends ModelResource> R add(R resource) {
        resource.name = resource.kind.label() + all.size();
        all.add(resource);
        return resource;
    }

    List<ModelResource> all() {
        return all;
    }

    <R extends ModelResource> List<R> all(Class<R> type) {
        return all.stream().filter(type::isInstance).map(type::cast).toList();
    }

    List<ModelResource> dependents(ModelResource parent) {
        return all.stream()
                .filter(each -> each.open && each.parents.contains(parent))
                .toList();
    }

    void close(ModelResource resource) {
        if (resource.open) {
            resource.open = false;
            dependents(resource).forEach(this::close);
            resource.closed();
        }
    }

    /** Marks the resources whose handles have just become unreachable, and returns them. */
    List<ModelResource> findNewlyUnreachable() {
        Set<ModelResource> reached = new HashSet<>();
        all.stream().filter(ModelResource::isHeld).forEach(root -> reach(root, reached));
        List<ModelResource> lost = all.stream()
                .filter(each -> each.reachable && !reached.contains(each))
                .toList();
        lost.forEach(each -> each.reachable = false);
        return lost;
    }

    private void reach(ModelResource resource, Set<ModelResource> reached) {
        if (reached.add(resource)) {
            resource.keeps.forEach(kept -> reach(kept, reached));
            if (resource.kind == ResourceType.EVENT_CHANNEL) {
                dependents(resource).forEach(id -> reach(id, reached));
            }
        }
    }

    /** Closes all that the collector must release. It may release nothing else. */
    void collect() {
        while (all.stream().anyMatch(this::isGarbage)) {
            ModelResource garbage =
                    all.stream().filter(this::isGarbage).findFirst().orElseThrow();
            close(garbage);
        }
    }

    private boolean isGarbage(ModelResource resource) {
        if (!resource.open || resource.reachable) {
            return false;
        }
        boolean leaf = dependents(resource).isEmpty();
        return switch (resource.kind) {
            case CONTEXT, PD -> true;
            case MR, MW, AH -> leaf && !(resource.named && hasQueues(resource.domain));
            case QP -> leaf && !((ModelQueuePair) resource).inService;
            case CQ, CHANNEL, SRQ, EVENT_CHANNEL, CM_ID -> leaf;
        };
    }

    private boolean hasQueues(ModelResource domain) {
        return dependents(domain).stream()
                .anyMatch(each -> each.kind == ResourceType.QP || each.kind == ResourceType.SRQ);
    }
}
