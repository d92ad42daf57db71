package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.internal.abi.ibv_mr;
import io.github.verbs4j.internal.abi.ibv_qp;
import io.github.verbs4j.internal.os.Memory;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class DeviceTest extends ContractTest {
    @Test
    void aListedDeviceOpensAndDescribesItself() {
        Device device = fabric.open().device();
        boolean iwarp = Capability.IWARP.isPresent();
        assertThat(fabric.devices()).contains(device);
        try (Context context = fabric.open(device.name())) {
            DeviceAttributes attributes = context.attributes();
            assertThat(context.device()).isEqualTo(device);
            assertThat(device.guid()).isEqualTo(attributes.nodeGuid());
            // Linux 6.1's driver gives an EFA device none.
            if (!Capability.EFA_MODEL.isPresent()) {
                assertThat(device.guid()).isNotZero();
            }
            assertThat(device.nodeType())
                    .isEqualTo(
                            switch (device.transport()) {
                                case INFINIBAND -> NodeType.CHANNEL_ADAPTER;
                                case IWARP -> NodeType.IWARP_NIC;
                                case USNIC -> NodeType.USNIC;
                                case USNIC_UDP -> NodeType.USNIC_UDP;
                                case UNSPECIFIED, UNKNOWN -> NodeType.UNSPECIFIED;
                            });
            assertThat(device.index().isPresent()).isEqualTo(Capability.KERNEL_DRIVER.isPresent());
            assertThat(attributes.maxQueueDepth()).isGreaterThan(1000);
            // Not every card's driver sets this flag.
            if (!TestFabric.isHardware()) {
                assertThat(attributes.capabilities().contains(DeviceCapability.RNR_NAK))
                        .isEqualTo(!iwarp && !Capability.EFA_MODEL.isPresent());
            }
            assertThat(context.ports()).hasSize(attributes.portCount());
            PortAttributes port = context.port(TestFabric.getPort(context).number());
            assertThat(port.state()).isEqualTo(PortState.ACTIVE);
            assertThat(port.activeMtu().bytes()).isBetween(256, port.maxMtu().bytes());
            assertThat(context.completionVectors()).isPositive();
        }
    }

    @Test
    void theGidTableHoldsThePortsAddressesAndHasHoles() {
        Context context = fabric.open();
        for (PortAttributes port : TestFabric.getPorts(context)) {
            List<GidEntry> table = context.gids(port.number());
            assertThat(table)
                    .isNotEmpty()
                    .allSatisfy(entry -> assertThat(context.gid(port.number(), entry.index()))
                            .contains(entry));
            if (port.linkLayer() == LinkLayer.INFINIBAND) {
                assertThat(table).extracting(GidEntry::type).containsOnly(GidType.INFINIBAND);
            }
            // An iWARP port has one entry, for its MAC address.
            if (port.gidTableLength() > 1) {
                assertThat(context.gid(port.number(), port.gidTableLength() - 1))
                        .isEmpty();
            }
        }
        if (Capability.ROCE.isPresent() && Capability.CONNECTION_MANAGER.isPresent()) {
            assertThat(context.gids(TestFabric.getPort(context).number())).anySatisfy(entry -> {
                assertThat(entry.gid()).isEqualTo(Gid.of(TestFabric.getIpv4Address()));
                assertThat(entry.type()).isEqualTo(GidType.ROCE_V2);
            });
        }
    }

    @Test
    void theDefaultPartitionKeyIsFound() {
        Context context = fabric.open();
        PortAttributes port = TestFabric.getPort(context);
        if (Capability.IWARP.isPresent() && port.pkeyTableLength() == 0) {
            assertThatIllegalArgumentException().isThrownBy(() -> context.pkey(port.number(), 0));
            assertThat(context.pkeyIndex(port.number(), 0xFFFF)).isEmpty();
            return;
        }
        int key = context.pkey(port.number(), 0);
        // A subnet manager can make a card a limited member, which clears the top bit.
        assertThat(TestFabric.isHardware() ? key | 0x8000 : key).isEqualTo(0xFFFF);
        assertThat(context.pkeyIndex(port.number(), key)).hasValue(0);
        assertThat(context.pkeyIndex(port.number(), 0x1234)).isEmpty();
    }

    @Test
    void whatDoesNotExistIsNamedWithWhatDoes() {
        Context context = fabric.open();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> fabric.open("nonesuch"))
                .withMessageContainingAll("nonesuch", context.device().name());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> context.port(0))
                .withMessageContainingAll("is 0", "from 1 to");
        assertThatIllegalArgumentException().isThrownBy(() -> context.gids(257)).withMessageContaining("is 257");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> context.pkey(1, 9999))
                .withMessageContaining("is 9999");
    }

    @Test
    @Needs(Capability.RC)
    void askingForMoreThanTheDeviceAllowsNamesTheLimitAndLeaksNothing() {
        Context context = fabric.open();
        DeviceAttributes limits = context.attributes();
        QueuePairFixture side = new QueuePairFixture(context);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.createQueuePair(QueuePairSpec.reliable().sendDepth(limits.maxQueueDepth() + 1)))
                .withMessageContainingAll(
                        "sendDepth is " + (limits.maxQueueDepth() + 1), "at most " + limits.maxQueueDepth());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.createQueuePair(QueuePairSpec.reliable().receiveSges(limits.maxSges() + 1)))
                .withMessageContainingAll("receiveSges", "at most " + limits.maxSges());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> context.createCq(limits.maxCqCapacity() + 1))
                .withMessageContaining("at most " + limits.maxCqCapacity());
        String message = catchThrowableOfType(
                        IllegalArgumentException.class,
                        () -> side.createQueuePair(QueuePairSpec.reliable().inlineBytes(9000)))
                .getMessage();
        assertThat(countObjects("qp")).isZero();

        Matcher limit = Pattern.compile("inlineBytes is 9000.* at most (\\d+)").matcher(message);
        assertThat(limit.find()).as(message).isTrue();
        int inlineBytes = Integer.parseInt(limit.group(1));
        assertThat(side.createQueuePair(QueuePairSpec.reliable().inlineBytes(inlineBytes))
                        .qp
                        .spec()
                        .inlineBytes())
                .isGreaterThanOrEqualTo(inlineBytes);
    }

    @Test
    @Needs(Capability.RC)
    void objectsOfOtherContextsAndFabricsAreRefused() {
        QueuePairFixture side = new QueuePairFixture(PairFixture.getLoopbackContext(fabric));
        CompletionQueue sibling = fabric.open().createCq(4);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.pd.createQueuePair(
                        QueuePairSpec.reliable().completionQueue(sibling).build()))
                .withMessageContaining("another context");
        try (Fabric other = Fabric.software()) {
            QueuePairFixture stranger = new QueuePairFixture(other.open());
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> side.pd.createQueuePair(QueuePairSpec.reliable()
                            .completionQueue(stranger.cq)
                            .build()))
                    .withMessageContaining("another fabric");
            side.createLoopback(QueuePairSpec.reliable());
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> side.qp.post(new SendRequest().from(stranger.memory)))
                    .withMessageContaining("does not belong");
        }
    }

    @Test
    void forkSupportIsReported() {
        ForkSupport support = fabric.forkSupport();
        if (!TestFabric.isHardware()) {
            // libibverbs learns over netlink that the kernel copies pinned pages, and the model has no netlink.
            assertThat(support).isEqualTo(TestFabric.isModel() ? ForkSupport.DISABLED : ForkSupport.UNNEEDED);
        }
        if (support == ForkSupport.DISABLED) {
            fabric.open().allocatePd().allocate(1);
            assertThatExceptionOfType(VerbsException.class)
                    .isThrownBy(fabric::enableForkSupport)
                    .withMessageContaining("call this first");
        } else {
            fabric.enableForkSupport();
            assertThat(fabric.forkSupport()).isIn(ForkSupport.UNNEEDED, ForkSupport.ENABLED);
        }
    }

    @Test
    @Needs(Capability.RC)
    void nativeHandlesPointAtTheRealStructs() {
        Context opened = fabric.open();
        QueuePairFixture side =
                new QueuePairFixture(opened.allocatePd(), opened.createCq(4)).createQueuePair(QueuePairSpec.reliable());
        MemorySegment queuePair = Memory.at(side.qp.unsafeNativeHandle().address());

        assertThat(ibv_qp.qp_num(queuePair)).isEqualTo(side.qp.number());
        assertThat(ibv_qp.pd(queuePair).address())
                .isEqualTo(side.pd.unsafeNativeHandle().address());
        assertThat(ibv_qp.context(queuePair).address())
                .isEqualTo(side.pd.context().unsafeNativeHandle().address());
        assertThat(ibv_mr.lkey(Memory.at(side.memory.unsafeNativeHandle().address())))
                .isEqualTo(side.memory.localKey());
        side.cq.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(side.qp::unsafeNativeHandle);
    }

    @Test
    @Needs(Capability.MLX5_MODEL)
    void theEffectiveSpeedNeedsTheNewestLibrary() {
        Context context = fabric.open();
        if (System.getenv("VERBS4J_MODEL_RDMA_CORE") == null) {
            assertThatExceptionOfType(UnsupportedVerbException.class)
                    .isThrownBy(() -> context.effectiveBitsPerSecond(1))
                    .withMessageContaining("upgrade rdma-core");
        } else {
            assertThat(context.effectiveBitsPerSecond(1))
                    .isEqualTo(context.port(1).bitsPerSecond().orElseThrow());
        }
    }

    @Test
    @Needs(Capability.SRD_READ)
    void anSrdDeviceReportsHowMuchOneReadCanMove() {
        DeviceAttributes device = fabric.open().attributes();
        assertThat(device.capabilities()).contains(DeviceCapability.SRD);
        assertThat(device.maxSrdTransferBytes()).isGreaterThanOrEqualTo(1 << 20);
    }
}
