package io.github.verbs4j.injection;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.DeviceMemory;
import io.github.verbs4j.verbs.FlowCounters;
import io.github.verbs4j.verbs.PacketFlow;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.ResourceInfo;
import io.github.verbs4j.verbs.ResourceKind;
import io.github.verbs4j.verbs.VerbsException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The failure paths, closing orders and collection of what only a real provider has. The driver refuses to destroy an
 * object that another still uses, so a wrong order fails.
 */
@Needs(Capability.MLX5_MODEL)
@Timeout(value = 2, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ProviderResourcesTest extends ContractTest {
    private final List<RdmaResource> made = new ArrayList<>();

    @ParameterizedTest
    @EnumSource
    void everyCallCanFailAndLeavesNothingBehind(ProviderScenario scenario) throws Exception {
        scenario.need.assume();
        Set<Call> failed = new HashSet<>();
        for (int nth = 1; ; nth++) {
            Optional<Call> call = failAt(scenario, nth);
            if (call.isEmpty()) {
                break;
            }
            failed.add(call.get());
        }
        assertThat(failed).containsAll(scenario.ownCalls());
    }

    private Optional<Call> failAt(ProviderScenario scenario, int nth) throws Exception {
        try (WatchedLibraries libraries = new WatchedLibraries()) {
            Context context = libraries.fabric.open();
            List<VerbsException> failures = new ArrayList<>();
            made.clear();
            libraries.failCall(nth);
            attempt(() -> scenario.run(context, made), failures);
            String where = scenario + " with call " + nth + " failing, " + libraries.failed();
            // What could not be destroyed stays listed until its context closes.
            if (libraries
                    .failed()
                    .filter(call -> call.symbol().matches("ibv_(dealloc|destroy|dereg)_.*"))
                    .isEmpty()) {
                assertThat(libraries.fabric.resources())
                        .as("what exists after " + where)
                        .hasSize(1 + made.size());
            }
            boolean fellBack = libraries.failed().filter(scenario::doesWithout).isPresent()
                    && !made.isEmpty()
                    && made.getLast() instanceof QueuePair;
            for (RdmaResource resource : made.reversed()) {
                // A failure of the reading that a closing flow takes is reported to the next reader.
                if (resource instanceof FlowCounters counters) {
                    attempt(counters::read, failures);
                }
                attempt(resource::close, failures);
            }
            attempt(context::close, failures);
            context.close();

            Optional<Call> failed = libraries.failed();
            assertThat(libraries.objects())
                    .as("native objects left after " + where)
                    .isEmpty();
            assertThat(failures)
                    .as(where)
                    .allMatch(failure ->
                            failure.call().equals(failed.orElseThrow().functionName()));
            if (failed.isPresent() && !fellBack && !scenario.onlyLogs(failed.get())) {
                assertThat(failures).as(where).isNotEmpty();
            }
            return failed;
        }
    }

    private static void attempt(Runnable step, List<VerbsException> failures) {
        try {
            step.run();
        } catch (VerbsException e) {
            failures.add(e);
        }
    }

    @ParameterizedTest
    @EnumSource
    void anyOfThemCanCloseFirst(ProviderScenario scenario) throws Exception {
        scenario.need.assume();
        try (WatchedLibraries libraries = new WatchedLibraries()) {
            int first = 0;
            do {
                Context context = libraries.fabric.open();
                made.clear();
                scenario.run(context, made);
                made.get(first).close();
                assertThat(made.getLast().isOpen())
                        .as("the last, which depends on all, after closing %s", made.get(first))
                        .isFalse();
                made.forEach(RdmaResource::close);
                assertThat(libraries.fabric.resources()).hasSize(1);
                context.close();
                assertThat(libraries.objects()).isEmpty();
            } while (++first < made.size());
        }
    }

    @ParameterizedTest
    @EnumSource
    void droppingThemAllDestroysThem(ProviderScenario scenario) throws Exception {
        scenario.need.assume();
        try (WatchedLibraries libraries = new WatchedLibraries()) {
            Context context = libraries.fabric.open();
            scenario.run(context, made);
            assertThat(libraries.objects()).containsAnyElementsOf(scenario.ownCalls());
            made.clear();
            Await.collectGarbageUntil(
                    "only the context and its channel are left",
                    () -> libraries.objects().stream()
                            .allMatch(call -> call == Call.IBV_OPEN_DEVICE || call == Call.IBV_CREATE_COMP_CHANNEL));
            assertThat(context.isOpen()).isTrue();
        }
    }

    @Test
    @Needs(Capability.RAW_PACKET)
    void aDroppedFlowKeepsSteeringAndKeepsItsCounters() {
        Context context = fabric.open();
        ProviderScenario.FLOWS.run(context, made);
        made.removeIf(resource -> resource instanceof PacketFlow || resource instanceof FlowCounters);
        GarbageCollection.collectAndWait();
        assertThat(kinds()).contains(ResourceKind.FLOW, ResourceKind.FLOW_COUNTERS);
        made.getLast().close();
        assertThat(kinds()).doesNotContain(ResourceKind.FLOW, ResourceKind.FLOW_COUNTERS);
    }

    @Test
    @Needs(Capability.DEVICE_MEMORY)
    void droppedDeviceMemoryLastsAsLongAsItsRegion() {
        ProviderScenario.DEVICE_MEMORY.run(fabric.open(), made);
        made.removeIf(DeviceMemory.class::isInstance);
        GarbageCollection.collectAndWait();
        assertThat(made).allMatch(RdmaResource::isOpen);
        made.removeLast();
        Await.collectGarbageUntil("both are released", () -> kinds().size() == 2);
        assertThat(kinds()).containsOnly(ResourceKind.CONTEXT, ResourceKind.PROTECTION_DOMAIN);
    }

    @Test
    void aThreadDomainComesAndGoesWithItsQueuePair() throws Exception {
        try (WatchedLibraries libraries = new WatchedLibraries()) {
            Context context = libraries.fabric.open();
            QueuePairFixture side = new QueuePairFixture(context.allocatePd(), context.createCq(512));
            side.createQueuePair(QueuePairSpec.reliable().threadDomain(true));
            assertThat(libraries.objects()).contains(Call.IBV_ALLOC_TD, Call.IBV_ALLOC_PARENT_DOMAIN);
            side.qp.close();
            assertThat(libraries.objects()).doesNotContain(Call.IBV_ALLOC_TD, Call.IBV_ALLOC_PARENT_DOMAIN);
        }
    }

    private List<ResourceKind> kinds() {
        return fabric.resources().stream().map(ResourceInfo::kind).toList();
    }
}
