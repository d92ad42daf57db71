package io.github.verbs4j.injection;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.ConnectionException;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.software.SoftwareBackend;
import io.github.verbs4j.testing.GarbageCollection;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FailedCompletionException;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.MemoryWindow;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.ResourceKind;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.VerbsException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Runs each scenario once for each native call that it makes, with that call failing. */
class FailurePathTest {
    private static final String ERRNO = "EIO";

    /** The calls whose failure verbs4j recovers from, and so need not report. */
    private static final Set<String> RECOVERABLE = Set.of(
            // The connection has ended either way, and destroying the id tells the peer.
            "rdma_disconnect",
            // A close tries twice.
            "rdma_leave_multicast",

            // The poll ends there, and the next one goes on.
            "ibv_next_poll",
            // Another thread was reading, and the scenario had what it needed.
            "rdma_get_cm_event",
            "ibv_get_cq_event",
            "ibv_get_async_event");

    private static final Map<ResourceKind, Class<?>> HANDLES = Map.of(
            ResourceKind.CONTEXT, Context.class,
            ResourceKind.PROTECTION_DOMAIN, ProtectionDomain.class,
            ResourceKind.MEMORY_REGION, MemoryRegion.class,
            ResourceKind.MEMORY_WINDOW, MemoryWindow.class,
            ResourceKind.COMPLETION_QUEUE, CompletionQueue.class,
            ResourceKind.SHARED_RECEIVE_QUEUE, SharedReceiveQueue.class,
            ResourceKind.QUEUE_PAIR, QueuePair.class,
            ResourceKind.ADDRESS_HANDLE, AddressHandle.class);

    private static final Set<String> FUNCTIONS = Stream.of(Call.values())
            .filter(call -> call.canFail() && isServed(call))
            .map(Call::functionName)
            .collect(Collectors.toCollection(TreeSet::new));

    @Test
    void everyCallOfEveryScenarioCanFailAndLeavesNothingBehind() throws Exception {
        GarbageCollection.pauseCleaner();
        Set<String> neverMade = new TreeSet<>(FUNCTIONS);

        for (Scenario scenario : Scenario.values()) {
            for (String function : FUNCTIONS) {
                for (int nth = 1; failsAt(scenario, function, nth); nth++) {
                    neverMade.remove(function);
                }
            }
        }

        // That one is only for a provider that lacks ibv_query_device_ex.
        assertThat(neverMade).containsExactly("ibv_query_device");
    }

    /** Whether the software device implements a function, and does not leave it unsupported. */
    private static boolean isServed(Call call) {
        String device = SoftwareBackend.class.getPackageName()
                + switch (call.home()) {
                    case LIBRDMACM -> ".cm.SoftLibrdmacm";
                    case LIBEFA -> ".SoftLibefa";
                    default -> call.isOnDataPath() ? ".SoftDataPath" : ".SoftLibibverbs";
                };
        try {
            return call.home() != Home.LIBC
                    && Stream.of(Class.forName(device).getDeclaredMethods())
                            .anyMatch(method -> method.getName().equals(call.methodName()));
        } catch (ClassNotFoundException e) {
            throw new LinkageError(device, e);
        }
    }

    /** Returns false if the scenario makes fewer such calls. */
    private static boolean failsAt(Scenario scenario, String function, int nth) throws Exception {
        String where = scenario + " with call " + nth + " of " + function + " failing";
        Fabric fabric = Fabric.software();
        fabric.faults().failCall(function, nth, ERRNO);
        List<Exception> failures = new ArrayList<>();
        boolean made;
        try (ScenarioResources held = new ScenarioResources()) {
            try {
                scenario.run(fabric, held);
            } catch (RuntimeException e) {
                failures.add(e);
            }
            if (!function.matches(".*_(destroy|close)_.*")) {
                HANDLES.forEach((kind, type) -> assertThat(fabric.resources().stream()
                                .filter(each -> each.kind() == kind)
                                .count())
                        .as("%s that exist after %s", kind, where)
                        .isLessThanOrEqualTo(held.count(type)));
            }
            failures.addAll(held.closeResources());
            try {
                fabric.close();
            } catch (VerbsException e) {
                failures.add(e);
            }
            made = fabric.faults().pendingCalls().isEmpty();
            fabric.close();
        }
        assertThat(failures)
                .as(where)
                .allMatch(failure -> made && (reports(failure, function) || followsLostEvents(failure, function)));
        // A connection's only modify shortens a timer, and its query only tells why it has ended.
        boolean optional = function.matches("ibv_(modify|query)_qp")
                && (scenario == Scenario.ACCEPTING || scenario == Scenario.CONNECTING);
        if (made && !optional && !RECOVERABLE.contains(function)) {
            assertThat(failures).as(where).isNotEmpty();
        }
        assertThat(TestFabric.getObjectCounts(fabric).orElseThrow().values())
                .as("native objects left after " + where)
                .containsOnly(0);
        return made;
    }

    private static boolean reports(Exception failure, String function) {
        return failure instanceof VerbsException known
                && (known.call().equals(function) || known instanceof ConnectionException)
                && known.errnoName().equals(ERRNO);
    }

    /** A channel that cannot be read ends its connections, from the pump's thread, and so at any step of a scenario. */
    private static boolean followsLostEvents(Exception failure, String function) {
        return function.equals("rdma_get_cm_event")
                && (failure instanceof FailedCompletionException failed
                        ? failed.status() == CompletionStatus.FLUSHED
                        : failure instanceof IllegalStateException
                                && failure.getMessage().matches(".* is in the state (DISCONNECTED|FAILED), .*"));
    }
}
