package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.FabricTest;
import org.junit.jupiter.api.Test;

class QueuePairMapTest extends FabricTest {
    /** Opening an XRC queue pair gives a second object with the same number, as a device's reuse of one does. */
    @Test
    void removingAClosedQueuePairSparesTheNextHolderOfItsNumber() {
        XrcDomain domain = fabric.open().openXrcDomain();
        QueuePair first = domain.createQueuePair();
        QueuePair second = domain.openQueuePair(first.number());
        QueuePairMap<String> map = new QueuePairMap<>();
        map.put(first, "first");
        first.close();
        map.put(second, "second");

        map.remove(first);
        assertThat(map.get(second.number())).isEqualTo("second");
        map.remove(second);
        assertThat(map.get(second.number())).isNull();
    }
}
