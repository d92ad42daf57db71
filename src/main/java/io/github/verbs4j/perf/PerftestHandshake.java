package io.github.verbs4j.perf;

import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairType;
import io.github.verbs4j.verbs.RemoteRegion;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The swaps of keys that connect one side's {@link DataQueues} to a perftest peer. */
final class PerftestHandshake {
    final DataQueues queues;
    final BufferLayout layout;

    private final Perf perf;
    private final PerftestLink link;
    private final List<PerftestKeys> ours = new ArrayList<>();
    private final List<PerftestKeys> theirs = new ArrayList<>();

    PerftestHandshake(Perf perf, Context context, PortAttributes port, PerftestLink link, CloseStack resources)
            throws InterruptedException {
        this.perf = perf;
        this.link = link;
        PerftestTerms terms = PerftestTerms.negotiate(link, perf.mtu().orElse(port.activeMtu()));
        boolean srd = perf.queuePairType() == QueuePairType.SRD;
        List<Long> sizes = DataQueues.agreedSizes(
                perf, srd ? DeviceLimits.datagramBytes(perf, port) : terms.mtu().bytes(), link);
        layout = new BufferLayout(
                terms.page(), terms.cacheLine(), sizes.getLast(), perf.queuePairType() == QueuePairType.UD);
        queues = new DataQueues(perf, context, link.tcp.client, sizes.getLast(), layout, resources);
        queues.sizes = sizes;
        queues.createPairs(port.number(), perf.gidIndex());
        for (int pair = 0; pair < perf.queuePairs(); pair++) {
            ours.add(describe(pair, PerftestKeys.needGid(perf, port)));
        }
        connect(terms.mtu());
    }

    private PerftestKeys describe(int pair, boolean withGid) {
        Endpoint endpoint = queues.pairs[pair].endpoint();
        RemoteRegion memory = DataQueues.isRemoteTarget(perf, queues.client)
                ? queues.destination.remote().slice(layout.start(pair), layout.bufferBytes())
                : new RemoteRegion(0, 0, 0);
        // The peer takes the number of reads as its own depth, even if its device allows fewer.
        int reads = perf.settings.isReadOrAtomic() && !queues.client ? endpoint.responderResources() : 1;
        return new PerftestKeys(
                endpoint.lid(),
                reads,
                endpoint.queuePairNumber(),
                endpoint.psn(),
                memory.key(),
                memory.address(),
                withGid ? Optional.of(endpoint.gid().orElse(new Gid(0, 0))) : Optional.empty());
    }

    /** Swaps keys as often, and in the order, that the stock tool of this test does. */
    private void connect(Mtu mtu) throws InterruptedException {
        boolean sends = perf.operation() == Operation.SEND;
        if (perf.isLatency() && !sends) {
            requireUsable(link.swapKeys(ours.getFirst()));
        }
        Set<Integer> numbers = new HashSet<>();
        for (PerftestKeys keys : ours) {
            theirs.add(requireUsable(link.swapKeys(keys)));
            if (!numbers.add(theirs.getLast().number())) {
                throw link.mismatch("has fewer queue pairs than the " + ours.size() + " here");
            }
        }
        bringUp(mtu);
        if (sends) {
            barrier();
        }
        for (int pair = 0; pair < ours.size(); pair++) {
            swapAgain(pair);
        }
        if (!sends) {
            barrier();
        }
    }

    private PerftestKeys requireUsable(PerftestKeys keys) {
        Optional<Gid> gid = ours.getFirst().gid();
        if (keys.gid().isPresent() != gid.isPresent()) {
            throw new PerfException(link
                    + (gid.isPresent()
                            ? " gave no GID, and this side uses one"
                            : " gave a GID, and this side uses none")
                    + "; give a GID index (-x) to both sides or to neither");
        }
        if (gid.isPresent() && isIpv4(gid.get()) != isIpv4(keys.gid().orElseThrow())) {
            throw new PerfException(link + " has the GID " + keys.gid().orElseThrow() + ", and this side " + gid.get()
                    + "; choose two of the same IP version with -x");
        }
        if (keys.reads() == 0 && !perf.settings.isConnectionless() && queues.client && perf.settings.isReadOrAtomic()) {
            throw link.mismatch("serves no reads or atomics");
        }
        return keys;
    }

    private static boolean isIpv4(Gid gid) {
        return gid.subnetPrefix() == 0 && gid.interfaceId() >>> Integer.SIZE == 0xFFFF;
    }

    private void bringUp(Mtu mtu) {
        List<Endpoint> endpoints = new ArrayList<>();
        for (int pair = 0; pair < theirs.size(); pair++) {
            PerftestKeys keys = theirs.get(pair);
            try {
                endpoints.add(keys.toEndpoint(mtu));
                // The length is never sent. The peer's device rejects a request that exceeds it.
                queues.targets[pair] = new RemoteRegion(keys.address(), layout.bufferBytes(), keys.key());
            } catch (IllegalArgumentException | IllegalStateException e) {
                throw new PerfException(link + " sent unusable keys: " + e.getMessage(), e);
            }
            if (perf.settings.isConnectionless()) {
                QueuePair local = queues.pairs[pair];
                local.modify(QueuePairAttributes.toInit(local)
                        .qkey(PerftestKeys.QKEY)
                        .build());
            }
        }
        queues.connectPairs(endpoints, mtu);
    }

    /** Returns once the peer has reached the same step. */
    void barrier() throws InterruptedException {
        swapAgain(0);
    }

    /** The stock tool overwrites what it knows of a queue pair with each record, so the record must be the right one. */
    private void swapAgain(int pair) throws InterruptedException {
        if (!link.swapKeys(ours.get(pair)).equals(theirs.get(pair))) {
            throw link.mismatch(
                    "described another queue pair than before, so it may have more than the " + ours.size() + " here");
        }
    }
}
