package io.github.verbs4j.injection;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.DeviceMemory;
import io.github.verbs4j.verbs.FlowCounters;
import io.github.verbs4j.verbs.FlowRule;
import io.github.verbs4j.verbs.HashField;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.ReceiveWorkQueue;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.Stream;

/** Small programs that make the resources which the software device lacks, and which need a real provider. */
enum ProviderScenario {
    FLOWS(
            Capability.RAW_PACKET,
            "ibv_(create|destroy)_(flow|counters)|ibv_attach_counters_point_flow|ibv_read_counters") {
        @Override
        void run(Context context, ProtectionDomain pd, List<RdmaResource> made) {
            CompletionQueue cq = add(made, context.createCq(64));
            QueuePair raw = add(
                    made,
                    pd.createQueuePair(
                            QueuePairSpec.rawPacket().completionQueue(cq).build()));
            raw.activate();
            FlowCounters counters = add(made, context.createFlowCounters());
            add(made, raw.createFlow(FlowRule.builder().udp().count(counters).build()));
            assertThat(counters.read().packets()).isZero();
        }
    },
    RSS(Capability.RAW_PACKET, "ibv_(create|modify|destroy)_wq|ibv_(create|destroy)_rwq_ind_table") {
        @Override
        void run(Context context, ProtectionDomain pd, List<RdmaResource> made) {
            CompletionQueue cq = add(made, context.createCq(512));
            List<ReceiveWorkQueue> queues = List.of(
                    add(made, pd.createReceiveWorkQueue(cq, 128)), add(made, pd.createReceiveWorkQueue(cq, 128)));
            QueuePair spreading = add(made, pd.createRssQueuePair(queues, HashField.SOURCE_IPV4));
            add(made, spreading.createFlow(FlowRule.builder().ipv4().build()));
        }
    },
    DEVICE_MEMORY(Capability.DEVICE_MEMORY, "ibv_(alloc|free)_dm|ibv_memcpy_(to|from)_dm|ibv_reg_dm_mr") {
        @Override
        void run(Context context, ProtectionDomain pd, List<RdmaResource> made) {
            DeviceMemory memory = add(made, context.allocateDeviceMemory(64));
            MemorySegment word = MemorySegment.ofArray(new long[1]);
            memory.write(0, word);
            memory.read(0, word);
            add(made, pd.registerDeviceMemory(memory, 0, 64, Access.REMOTE_WRITE));
        }
    },
    THREAD_DOMAIN(Capability.MLX5_MODEL, "ibv_(de)?alloc_td|ibv_alloc_parent_domain") {
        @Override
        void run(Context context, ProtectionDomain pd, List<RdmaResource> made) {
            CompletionQueue cq = add(made, context.createCq(64));
            add(
                    made,
                    pd.createQueuePair(QueuePairSpec.reliable()
                            .completionQueue(cq)
                            .threadDomain(true)
                            .build()));
        }
    },
    DIRECT(Capability.MLX5_MODEL, "ibv_(de)?alloc_td|ibv_alloc_parent_domain") {
        @Override
        void run(Context context, ProtectionDomain pd, List<RdmaResource> made) {
            CompletionQueue cq = add(
                    made,
                    context.createCq(
                            CompletionQueueSpec.builder(64).direct(true).build()));
            add(
                    made,
                    pd.createQueuePair(
                            QueuePairSpec.reliable().completionQueue(cq).build()));
        }
    };

    final Capability need;
    private final String ownCalls;

    ProviderScenario(Capability need, String ownCalls) {
        this.need = need;
        this.ownCalls = ownCalls;
    }

    /** The functions that this scenario is here to make. */
    List<Call> ownCalls() {
        return Stream.of(Call.values())
                .filter(call -> call.symbol().matches(ownCalls))
                .toList();
    }

    /** Thread domains and the direct path, with its trial, are preferences: a queue pair is made without them. */
    boolean doesWithout(Call failed) {
        return this == DIRECT || failed == Call.IBV_ALLOC_TD || failed == Call.IBV_ALLOC_PARENT_DOMAIN;
    }

    /** Nobody closes a thread or parent domain, so its failure is logged, and its parent's close tries again. */
    boolean onlyLogs(Call failed) {
        return (this == THREAD_DOMAIN || this == DIRECT)
                && (failed == Call.IBV_DEALLOC_TD || failed == Call.IBV_DEALLOC_PD);
    }

    /** Adds each resource to the list as soon as it exists, so parents come first. */
    void run(Context context, List<RdmaResource> made) {
        run(context, add(made, context.allocatePd()), made);
    }

    abstract void run(Context context, ProtectionDomain pd, List<RdmaResource> made);

    static <T extends RdmaResource> T add(List<RdmaResource> made, T resource) {
        made.add(resource);
        return resource;
    }
}
