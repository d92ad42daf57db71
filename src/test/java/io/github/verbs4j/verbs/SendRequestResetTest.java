package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SendRequestResetTest extends FabricTest {
    private QueuePairFixture connected() {
        QueuePairFixture side = new QueuePairFixture(fabric.open())
                .createQueuePair(QueuePairSpec.reliable().sendSges(2));
        side.qp.connect(side.qp.endpoint());
        return side;
    }

    /** By reflection, so that a field that is added later cannot be forgotten. */
    private static Map<String, Object> stateOf(SendRequest request) throws IllegalAccessException {
        Map<String, Object> state = new HashMap<>();
        for (Class<?> type : List.of(SendRequest.class, WorkRequest.class)) {
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())) {
                    field.setAccessible(true);
                    Object value = field.get(request);
                    state.put(field.getName(), value instanceof Object[] sges ? regionsOf(sges) : value);
                }
            }
        }
        return state;
    }

    private static List<Object> regionsOf(Object[] sges) throws IllegalAccessException {
        List<Object> regions = new ArrayList<>();
        for (Object sge : sges) {
            for (Field field : sge.getClass().getDeclaredFields()) {
                field.setAccessible(true);
                if (field.get(sge) instanceof MemoryRegion region) {
                    regions.add(region);
                }
            }
        }
        return regions;
    }

    @Test
    void everyFieldReturnsToItsFirstValueSoNoReferenceIsKept() throws Exception {
        QueuePairFixture side = connected();
        RemoteRegion remote = side.memory.remote();
        SendRequest request = new SendRequest()
                .id(1)
                .bind(side.pd.allocateWindow(WindowType.TYPE_2), side.memory, 0, 8, Access.REMOTE_READ)
                .inline(QueuePairFixture.encodeText("inline"), 1, 2)
                .tso(QueuePairFixture.encodeText("headers"), 1)
                .compareAndSwap(remote, 8, 1, 2)
                .writeWithImmediate(remote, 8, 3)
                .into(side.memory, 8, 8)
                .and(side.memory, 16, 8)
                .to(side.pd.createAh(side.qp.addressOf(side.qp.endpoint())), 4, 5)
                .signaled(false)
                .fence(true);
        Map<String, Object> fresh = stateOf(new SendRequest());
        assertThat(stateOf(request))
                .allSatisfy((name, value) -> assertThat(value).as(name).isNotEqualTo(fresh.get(name)));
        assertThat(request.reset()).isSameAs(request);
        assertThat(stateOf(request)).isEqualTo(fresh);
    }

    @Test
    void theSlotOfAnEarlierPostIsNotMistakenForTheResetRequest() throws InterruptedException {
        QueuePairFixture side = connected();
        SendRequest request = side.prepareSend(0, "written")
                .id(1)
                .write(side.memory.remote(), 100)
                .signaled(false);
        side.qp.post(request);
        side.postReceive(2, 200, 64);
        side.qp.post(request.reset().from(side.memory, 0, 5));
        assertThat(List.of(side.takeCompletion(), side.takeCompletion()))
                .map(done -> done.id() + " " + done.operation())
                .containsExactlyInAnyOrder("0 SEND", "2 RECEIVE");
        assertThat(side.readText(100, 7)).isEqualTo("written");
        assertThat(side.readText(200, 6)).isEqualTo("writt\0");
    }

    @Test
    void aRequestThatNamedADestinationSuitsAConnectedQueuePairAgain() throws InterruptedException {
        QueuePairFixture side = connected();
        SendRequest request = new SendRequest().write(side.memory.remote(), 0).toSrq(1);
        assertThatIllegalArgumentException().isThrownBy(() -> side.qp.post(request));
        assertThat(side.postAndWait(request.reset().write(side.memory.remote(), 0))
                        .operation())
                .isEqualTo(Operation.WRITE);
    }

    @Test
    void resettingAndFillingAgainAllocateNothing() {
        MemoryRegion memory = connected().memory;
        SendRequest request = new SendRequest();
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        // The first round links, and makes the second element of the list.
        for (int round = 0; round < 50 && least > 0; round++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 100; i++) {
                request.reset().from(memory, 0, 8).and(memory, 8, 8);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(least).isZero();
    }
}
