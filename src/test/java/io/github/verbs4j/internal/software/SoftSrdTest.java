package io.github.verbs4j.internal.software;

import static io.github.verbs4j.verbs.CompletionStatus.LOCAL_LENGTH_ERROR;
import static io.github.verbs4j.verbs.CompletionStatus.REMOTE_ACCESS_ERROR;
import static io.github.verbs4j.verbs.CompletionStatus.REMOTE_INVALID_RD_REQUEST;
import static io.github.verbs4j.verbs.CompletionStatus.REMOTE_INVALID_REQUEST;
import static io.github.verbs4j.verbs.CompletionStatus.REMOTE_OPERATION_ERROR;
import static io.github.verbs4j.verbs.CompletionStatus.RESPONSE_TIMEOUT;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.AddressHandle;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.SoftwareDeviceSpec;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the software device chooses where SRD leaves a choice. {@code ContractOverTcpTest} runs it over links too. */
class SoftSrdTest {
    private final List<Fabric> fabrics = new ArrayList<>();

    private record End(QueuePairFixture side, AddressHandle handle) {
        SendRequest address(SendRequest request, End to) {
            return request.to(handle, to.side.qp.number(), to.side.qp.endpoint().qkey());
        }

        Completion run(SendRequest request, End to) throws InterruptedException {
            return side.postAndWait(address(request, to));
        }
    }

    private End open(boolean strict) {
        fabrics.add(Fabric.software(SoftwareDeviceSpec.builder().strict(strict).build()));
        QueuePairFixture side =
                new QueuePairFixture(fabrics.getLast().open()).createQueuePair(QueuePairSpec.reliableDatagram());
        side.qp.activate();
        return new End(side, side.pd.createAh(side.qp.addressOf(side.qp.endpoint())));
    }

    @AfterEach
    void closeFabrics() {
        fabrics.forEach(Fabric::close);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void onlyAStrictDeviceReordersAList(boolean strict) throws InterruptedException {
        End sender = open(strict);
        End receiver = open(false);
        for (int round = 0; round < 2; round++) {
            SendRequest[] list = new SendRequest[3];
            for (int i = 0; i < list.length; i++) {
                receiver.side.postReceive(i, i, 1);
                list[i] = sender.address(
                        sender.side.prepareSend(i, "abc".substring(i, i + 1)).id(i), receiver);
            }
            sender.side.qp.post(list);

            List<Long> completed = new ArrayList<>();
            for (int i = 0; i < list.length; i++) {
                completed.add(sender.side.takeCompletion().orThrow().id());
                assertThat(receiver.side.takeCompletion().orThrow().sourceQueuePairNumber())
                        .isEqualTo(sender.side.qp.number());
            }
            assertThat(receiver.side.readText(0, 3)).isEqualTo(strict ? "cba" : "abc");
            assertThat(completed).isEqualTo(strict ? List.of(2L, 1L, 0L) : List.of(0L, 1L, 2L));
        }
    }

    @Test
    void aPeerWithNoReceiveHoldsUpNoOther() throws InterruptedException {
        End sender = open(false);
        End slow = open(false);
        End ready = open(false);
        ready.side.postReceive(0, 0, 8);
        sender.side.qp.post(sender.address(sender.side.prepareSend(0, "late").id(1), slow));

        assertThat(sender.run(sender.side.prepareSend(8, "early").id(2), ready)
                        .orThrow()
                        .id())
                .isEqualTo(2);
        slow.side.postReceive(0, 0, 8);
        assertThat(sender.side.takeCompletion().orThrow().id()).isOne();
        assertThat(slow.side.readText(0, slow.side.takeCompletion().length())).isEqualTo("late");
    }

    @Test
    void aRefusalLeavesBothQueuePairsWorking() throws InterruptedException {
        End sender = open(false);
        End target = open(false);
        RemoteRegion memory = target.side.memory.remote();
        RemoteRegion wrongKey = new RemoteRegion(memory.address(), 8, memory.key() + 1);
        target.side.postReceive(0, 0, 1);
        int qkey = target.side.qp.endpoint().qkey();

        assertThat(sender.side
                        .postAndWait(
                                sender.side.prepareSend(0, "x").to(sender.handle, target.side.qp.number(), qkey + 1))
                        .status())
                .isEqualTo(REMOTE_INVALID_RD_REQUEST);
        assertThat(sender.run(sender.side.prepareSend(0, "x").write(wrongKey, 0), target)
                        .status())
                .isEqualTo(REMOTE_ACCESS_ERROR);
        assertThat(sender.run(sender.side.prepareSend(0, "too long"), target).status())
                .isEqualTo(REMOTE_INVALID_REQUEST);
        assertThat(target.side.takeCompletion().status()).isEqualTo(LOCAL_LENGTH_ERROR);
        fabrics.getLast().faults().takePortDown(1);
        assertThat(sender.run(sender.side.prepareSend(0, "x"), target).status()).isEqualTo(RESPONSE_TIMEOUT);
        fabrics.getLast().faults().bringPortUp(1);

        sender.run(sender.side.prepareSend(0, "works").write(memory, 0), target).orThrow();
        assertThat(target.side.readText(0, 5)).isEqualTo("works");
    }

    @Test
    void aStrictTargetOfAWriteNeedsAnAddressHandleForTheSender() throws InterruptedException {
        End sender = open(false);
        End target = open(true);
        SendRequest write = sender.side.prepareSend(0, "x").write(target.side.memory.remote(), 0);
        sender.run(write, target).orThrow();

        target.handle.close();

        assertThat(sender.run(write, target).status()).isEqualTo(REMOTE_OPERATION_ERROR);
        assertThat(REMOTE_OPERATION_ERROR.description()).contains("no address handle for the sender");
    }

    /** Between processes this is four fragments. */
    @Test
    void aLongWriteAndReadMoveEveryByte() throws InterruptedException {
        End sender = open(true);
        End target = open(true);
        byte[] bytes = new byte[(3 << 16) + 1];
        new Random(1).nextBytes(bytes);
        MemoryRegion source = sender.side.pd.allocate(bytes.length);
        MemoryRegion lent = target.side.pd.allocate(bytes.length, Access.REMOTE_WRITE, Access.REMOTE_READ);
        MemoryRegion back = sender.side.pd.allocate(bytes.length, Access.LOCAL_WRITE);
        source.segment().copyFrom(MemorySegment.ofArray(bytes));
        target.side.postReceive(0, 0, 1);

        sender.run(new SendRequest().writeWithImmediate(lent.remote(), 0, 7).from(source), target)
                .orThrow();
        sender.run(new SendRequest().read(lent.remote(), 0).into(back), target).orThrow();

        assertThat(target.side.takeCompletion().orThrow().immediate()).isEqualTo(7);
        assertThat(back.segment().toArray(JAVA_BYTE)).isEqualTo(bytes);
    }
}
