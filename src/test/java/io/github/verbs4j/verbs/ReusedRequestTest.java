package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;

/**
 * Requests and native buffers are reused. Nothing of an earlier post may affect a later one.
 */
class ReusedRequestTest extends FabricTest {
    private static final int STEPS = 40;

    /** A queue pair that is its own peer, with two regions to tell keys apart. */
    private final class Loopback {
        final QueuePairFixture side = new QueuePairFixture(fabric.open())
                .createQueuePair(QueuePairSpec.reliable().sendSges(2).inlineBytes(8));
        final MemoryRegion[] regions = {allocate(1), allocate(2)};
        final MemoryWindow window = side.pd.allocateWindow(WindowType.TYPE_2);

        Loopback() {
            side.qp.connect(side.qp.endpoint());
        }

        private MemoryRegion allocate(int seed) {
            MemoryRegion region = side.pd.allocate(64, Access.REMOTE_WRITE, Access.REMOTE_READ, Access.REMOTE_ATOMIC);
            byte[] noise = new byte[64];
            new Random(seed).nextBytes(noise);
            region.segment().copyFrom(MemorySegment.ofArray(noise));
            return region;
        }

        /** All that a program could see of a post. */
        List<Object> outcomeOf(SendRequest request) {
            List<Object> seen = new ArrayList<>();
            side.qp.tryPost(new ReceiveRequest().into(side.memory, 0, 64));
            try {
                side.qp.post(request);
            } catch (IllegalArgumentException | IllegalStateException | IndexOutOfBoundsException refused) {
                seen.add(refused.getClass());
            }
            side.cq.poll(done -> seen.add(done.toString().replaceAll("QP \\d+", "")), 64);
            for (MemoryRegion region : List.of(regions[0], regions[1], side.memory)) {
                seen.add(
                        region.isOpen()
                                ? QueuePairFixture.readText(region.segment().asSlice(0, 64))
                                : "closed");
            }
            return seen;
        }
    }

    private static BiConsumer<Loopback, SendRequest> anyChange(Random random) {
        int which = random.nextInt(2);
        int offset = 8 * random.nextInt(8);
        int length = 4 * random.nextInt(3);
        boolean flag = random.nextInt(4) > 0;
        List<BiConsumer<Loopback, SendRequest>> changes = List.of(
                (_, request) -> request.id(offset),
                (_, request) -> request.send(),
                (_, request) -> request.sendWithImmediate(offset),
                (_, request) -> request.signaled(flag),
                (_, request) -> request.empty(),
                (_, request) -> request.inline(QueuePairFixture.encodeText("inline")),
                (loopback, request) -> request.write(remote(loopback, which), offset),
                (loopback, request) -> request.write(remote(loopback, which).slice(0, offset + 4), offset),
                (loopback, request) -> request.writeWithImmediate(remote(loopback, which), offset, length),
                (loopback, request) ->
                        request.read(remote(loopback, which), offset).into(loopback.regions[1 - which], offset, length),
                (loopback, request) ->
                        request.fetchAndAdd(remote(loopback, which), offset, 1).into(loopback.regions[1 - which], 0, 8),
                (loopback, request) -> request.from(loopback.regions[which], offset, length),
                (loopback, request) -> request.from(loopback.regions[0], offset, 8),
                (loopback, request) -> request.into(loopback.regions[which], offset, length),
                (loopback, request) ->
                        request.from(loopback.regions[which], offset, 4).and(loopback.regions[1 - which], 0, length));
        return changes.get(random.nextInt(changes.size()));
    }

    private static RemoteRegion remote(Loopback loopback, int which) {
        return loopback.regions[which].remote();
    }

    @Test
    void aReusedRequestDoesWhatANewOneWithTheSameHistoryDoes() {
        for (int seed = 0; seed < 200; seed++) {
            Random random = new Random(seed);
            Loopback reusing = new Loopback();
            Loopback renewing = new Loopback();
            SendRequest reused = new SendRequest();
            List<BiConsumer<Loopback, SendRequest>> history = new ArrayList<>();
            for (int step = 0; step < STEPS; step++) {
                history.add(anyChange(random));
                history.getLast().accept(reusing, reused);
                SendRequest fresh = new SendRequest();
                history.forEach(change -> change.accept(renewing, fresh));
                assertThat(reusing.outcomeOf(reused))
                        .as("seed %d, step %d", seed, step)
                        .isEqualTo(renewing.outcomeOf(fresh));
            }
            reusing.side.pd.context().close();
            renewing.side.pd.context().close();
        }
    }

    @Test
    void whatChangesAroundAnUnchangedRequestIsNoticed() throws InterruptedException {
        Loopback loopback = new Loopback();
        QueuePairFixture side = loopback.side;
        MemoryRegion source = loopback.regions[0];
        SendRequest request = new SendRequest().write(side.memory.remote(), 0).from(source, 0, 8);
        side.postAndWait(request).orThrow();

        side.postAndWait(new SendRequest().bind(loopback.window, side.memory, 0, 8, Access.REMOTE_READ))
                .orThrow();
        assertThat(side.postAndWait(request).operation()).isEqualTo(Operation.WRITE);

        source.changeAccess();
        side.postAndWait(request).orThrow();

        side.qp.reset();
        assertThatIllegalStateException()
                .isThrownBy(() -> side.qp.post(request))
                .withMessageContaining("not ready");
        side.qp.connect(side.qp.endpoint());
        side.postAndWait(request).orThrow();

        source.close();
        assertThatExceptionOfType(ClosedResourceException.class).isThrownBy(() -> side.qp.post(request));

        side.postAndWait(request.from(side.memory, 8, 8)).orThrow();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> side.qp.post(request.toSrq(1)))
                .withMessageContaining("XRC");
    }
}
