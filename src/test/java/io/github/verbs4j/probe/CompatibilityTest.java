package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.binding.Provider;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AsyncEvent;
import io.github.verbs4j.verbs.AsyncEventType;
import io.github.verbs4j.verbs.Availability;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.CompletionStatus;
import io.github.verbs4j.verbs.Ece;
import io.github.verbs4j.verbs.FabricUnavailableException;
import io.github.verbs4j.verbs.FailedCompletionException;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.GidEntry;
import io.github.verbs4j.verbs.GidType;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.PortAttributes;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.Prefetch;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Libraries and devices that are older or newer than the installed ones, or that lack features. */
class CompatibilityTest extends RecordedTest {
    private static final int FROM_THE_FUTURE = 77;

    @ParameterizedTest
    @CsvSource({"libmlx5.so.1, MLX5", "libsiw-rdmav34.so, SIW", "libother.so, OTHER"})
    void aProviderIsKnownByTheFileThatHoldsItsFunctions(String fileName, Provider expected) throws IOException {
        loadAs(fileName);
        open();
        assertThat(Provider.of(context.unsafeNativeHandle().address())).isEqualTo(expected);
    }

    @Test
    void anOldLibraryFallsBackForGids() throws IOException {
        openOldLibrary();
        GidEntry first = new GidEntry(2, 0, Gid.parse("fe80::200"), GidType.INFINIBAND, 0);
        GidEntry second = new GidEntry(2, 2, Gid.parse("fe80::202"), GidType.INFINIBAND, 0);
        assertThat(context.gids(2)).containsExactly(first, second);
        assertThat(context.gid(2, 2)).contains(second);
        assertThat(context.gid(2, 1)).isEmpty();
        assertThat(recorder.log()).contains("ibv_query_gid context1 port=2 index=3");
    }

    @Test
    void anOldLibraryFailsOnlyOnWhatItLacks() throws IOException {
        openOldLibrary();
        assertThat(context.device().index()).isEmpty();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
            assertUnsupported("ibv_reg_dmabuf_mr", () -> pd.registerDmaBuf(77, 0, 4096, 0));
            assertUnsupported("ibv_is_fork_initialized", fabric::forkSupport);
            assertUnsupported("ibv_query_port_speed", () -> context.effectiveBitsPerSecond(1));
            assertUnsupported("ibv_dm_export_dmabuf_fd", context.allocateDeviceMemory(64)::dmaBufDescriptor);
            assertUnsupported("ibv_query_ece", queuePair::ece);
            assertUnsupported("ibv_set_ece", () -> queuePair.proposeEce(new Ece(1, 1)));
            assertUnsupported("ibv_query_qp_data_in_order", () -> queuePair.isDataInOrder(Operation.WRITE));
            queuePair.post(new SendRequest().from(region));
            assertThat(recorder.functions()).endsWith("post_send");
        }
    }

    private void openOldLibrary() throws IOException {
        recorder = new Recorder(build.oldLibrary, folder.resolve("libold.so"));
        open();
    }

    @ParameterizedTest
    @ValueSource(strings = {"no_table", "short_table"})
    void slotsBeyondTheTableAreUnsupportedAndNeverCalled(String setting) {
        set(setting, 1);
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable());
                MemoryRegion paged = pd.register(memory, Access.ON_DEMAND)) {
            List<String> before = recorder.log();
            assertUnsupported(
                    "ibv_create_cq_ex",
                    () -> context.createCq(CompletionQueueSpec.builder(8)
                            .channel(channel)
                            .timestamps(true)
                            .build()));
            assertUnsupported(
                    "ibv_create_cq_ex",
                    () -> context.createCq(CompletionQueueSpec.builder(8)
                            .channel(channel)
                            .extended(true)
                            .build()));
            assertUnsupported("ibv_query_rt_values_ex", context::readClock);
            assertUnsupported("ibv_modify_cq", () -> cq.moderate(1, Duration.ZERO));
            assertUnsupported("ibv_alloc_null_mr", pd::allocateNullRegion);
            assertUnsupported("ibv_advise_mr", () -> paged.prefetch(0, 1, Prefetch.FOR_READ));
            assertUnsupported("ibv_modify_qp_rate_limit", () -> queuePair.limitRate(1, 1, 1));
            assertThat(recorder.log()).isEqualTo(before);
        }
    }

    @Test
    void withNoTableThereIsNoXrcAndNoExtendedQueuePair() {
        set("no_table", 1);
        open();
        assertUnsupported("ibv_open_xrcd", context::openXrcDomain);
        assertUnsupported(
                "ibv_create_qp_ex",
                () -> readyQueuePair(QueuePairSpec.reliable().extended(Operation.SEND)));
    }

    @Test
    void unknownPortValuesDecodeAsUnknown() {
        set("port_state", FROM_THE_FUTURE);
        set("active_mtu", FROM_THE_FUTURE);
        open();
        PortAttributes port = context.port(1);
        assertThat(port.state()).isEqualTo(PortState.UNKNOWN);
        assertThat(port.activeMtu()).isEqualTo(Mtu.UNKNOWN);
        assertThat(port.toString()).contains("UNKNOWN");
    }

    @Test
    void anUnknownStatusIsAFailure() {
        set("wc_status", FROM_THE_FUTURE);
        open();
        Completion completion = cq.poll().orElseThrow();
        assertThat(completion.status()).isEqualTo(CompletionStatus.UNKNOWN);
        assertThatExceptionOfType(FailedCompletionException.class)
                .isThrownBy(completion::orThrow)
                .withMessageContaining(completion.status().description());
    }

    @Test
    void anUnknownOpcodeStillSucceeds() {
        set("wc_opcode", FROM_THE_FUTURE);
        open();
        assertThat(cq.poll().orElseThrow().orThrow().operation()).isEqualTo(Operation.UNKNOWN);
    }

    @Test
    void anUnknownEventIsDeliveredAndAcknowledged() throws InterruptedException {
        open();
        recorder.raise(FROM_THE_FUTURE);
        AsyncEvent unknown = context.takeEvent();
        assertThat(unknown.type()).isEqualTo(AsyncEventType.UNKNOWN);
        assertThat(unknown.port()).isEmpty();
        assertThat(unknown).hasToString("async event " + FROM_THE_FUTURE);

        recorder.raise(Abi.IBV_EVENT_PORT_ERR());
        AsyncEvent known = context.takeEvent();
        assertThat(known.type()).isEqualTo(AsyncEventType.PORT_ERROR);
        assertThat(known.port()).hasValue(2);
        assertThat(recorder.log()).contains("ibv_ack_async_event type=" + FROM_THE_FUTURE);
    }

    @Test
    void anEmptyListMeansNoDevice() {
        set("devices", 0);
        assertUnavailableEveryTime(Availability.Status.NO_DEVICE);
        assertThat(recorder.functions())
                .filteredOn("ibv_free_device_list"::equals)
                .hasSize(3);
    }

    @Test
    void enosysMeansNoKernelSupport() {
        set("list_errno", Errno.ENOSYS.code());
        assertUnavailableEveryTime(Availability.Status.NO_KERNEL_SUPPORT);
    }

    private void assertUnavailableEveryTime(Availability.Status status) {
        List<Availability> attempts = Stream.generate(
                        () -> catchThrowableOfType(FabricUnavailableException.class, recorder::openFabric)
                                .availability())
                .limit(3)
                .toList();
        assertThat(attempts).containsOnly(attempts.getFirst());
        assertThat(attempts.getFirst().status()).isEqualTo(status);
    }

    @Test
    void aDeviceWithoutAtomicsRefusesThemBeforeTheCall() {
        set("atomic_cap", Abi.IBV_ATOMIC_NONE());
        open();
        try (QueuePair queuePair = readyQueuePair(QueuePairSpec.reliable())) {
            SendRequest request = new SendRequest().into(region, 0, 8);
            assertUnsupported("ibv_post_send", () -> queuePair.post(request.fetchAndAdd(REMOTE, 0, 1)));
            assertUnsupported("ibv_post_send", () -> queuePair.post(request.compareAndSwap(REMOTE, 0, 1, 2)));
            assertThat(recorder.functions()).doesNotContain("post_send");
            queuePair.post(request.read(REMOTE, 0));
            assertThat(recorder.functions()).endsWith("post_send");
        }
    }

    private static void assertUnsupported(String function, ThrowingCallable use) {
        assertThatThrownBy(use)
                .isInstanceOfSatisfying(
                        UnsupportedVerbException.class,
                        failure -> assertThat(failure.call()).isEqualTo(function));
    }
}
