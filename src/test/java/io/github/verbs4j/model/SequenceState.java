package io.github.verbs4j.model;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.verbs.AddressVector;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** The state of one random sequence: its fabric, its model, and the source of the current step's random choices. */
final class SequenceState {
    /** A request has failed on a connection, which may not end until that completion has been polled. */
    boolean connectionIsFailing;

    final Fabric fabric;
    final LifetimeRules lifetimes = new LifetimeRules();
    /** A context that lasts as long as the fabric: the connection manager's, if there is one. */
    final ModelResource shared;
    /** Every remote key that was ever published, including those that are no longer valid. */
    final List<ModelRegion.Grant> grants = new ArrayList<>();

    /** The completion queues that the step has armed, and that owe their channels a notification. */
    final List<ModelResource> armed = new ArrayList<>();

    final List<String> transcript = new ArrayList<>();
    final Set<String> outcomes = new TreeSet<>();
    /** Null if there is no connection manager. */
    final InetSocketAddress anyPort;

    final Endpoint someEndpoint;
    final AddressVector ownAddress;

    SplittableRandom random;

    SequenceState(Fabric fabric, InetAddress address) {
        this.fabric = fabric;
        anyPort = address == null ? null : new InetSocketAddress(address, 0);
        Context context = hasManager() ? managersContext() : fabric.open();
        try (ProtectionDomain pd = context.allocatePd();
                CompletionQueue cq = context.createCq(1)) {
            shared = lifetimes.add(new ModelResource(ResourceType.CONTEXT, context));
            QueuePair probe = pd.createQueuePair(
                    QueuePairSpec.datagram().completionQueue(cq).build());
            someEndpoint = probe.endpoint();
            ownAddress = probe.addressOf(someEndpoint);
        }
    }

    private Context managersContext() {
        try (CmId id = CmId.create(fabric, PortSpace.TCP).bind(anyPort)) {
            return id.context();
        }
    }

    boolean hasManager() {
        return anyPort != null;
    }

    boolean oneIn(int cases) {
        return random.nextInt(cases) == 0;
    }

    /** Returns null if there is nothing to choose from. */
    <T> T anyOf(List<T> choices) {
        return choices.isEmpty() ? null : choices.get(random.nextInt(choices.size()));
    }

    List<ModelResource> held(Predicate<ModelResource> wanted) {
        return lifetimes.all().stream()
                .filter(ModelResource::isHeld)
                .filter(wanted)
                .toList();
    }

    /** Picks an open resource that matches. It creates one if none does, and now and then in any case. */
    ModelResource suitable(ResourceType kind, Predicate<ModelResource> suits, Supplier<ModelResource> maker) {
        ModelResource found = anyOf(held(each -> each.kind == kind && each.open && suits.test(each)));
        return found == null || oneIn(8) ? maker.get() : found;
    }

    /** Like {@link #suitable}, but sometimes picks any resource of the kind, even a closed or mismatched one. */
    ModelResource mostlySuitable(ResourceType kind, Predicate<ModelResource> suits, Supplier<ModelResource> maker) {
        ModelResource any = oneIn(7) ? anyOf(held(each -> each.kind == kind)) : null;
        return any != null ? any : suitable(kind, suits, maker);
    }

    /** Creates a resource. Returns null if the call threw, as the model predicted. */
    <R extends ModelResource> R make(String what, ExpectedErrors expected, Supplier<R> factory) {
        List<R> made = new ArrayList<>();
        String name = "#" + lifetimes.all().size();
        return attempt(name + " = " + what, expected, () -> made.add(factory.get()))
                ? lifetimes.add(made.getFirst())
                : null;
    }

    /** Runs a call, checks that it throws exactly when the model says so, and returns whether it succeeded. */
    boolean attempt(String what, ExpectedErrors expected, BackgroundTask.Action call) {
        transcript.add(what + (expected.isEmpty() ? "" : ", expecting " + expected));
        try {
            call.run();
        } catch (Exception e) {
            if (!(e instanceof RuntimeException refusal && expected.allows(refusal))) {
                throw new AssertionError("expected " + expected + ", but got " + e, e);
            }
            outcomes.add(e.getClass().getSimpleName());
            return false;
        }
        if (!expected.isEmpty()) {
            throw new AssertionError("expected " + expected + ", but the call went through");
        }
        return true;
    }
}
