package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.lang.reflect.InvocationTargetException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;

class QueuePairFieldTest extends FabricTest {
    private static boolean canRead(QueuePairAttributes attributes, QueuePairField field)
            throws ReflectiveOperationException {
        try {
            return QueuePairAttributes.class.getMethod(field.method).invoke(attributes) != null;
        } catch (InvocationTargetException e) {
            assertThat(e).hasCauseInstanceOf(NoSuchElementException.class);
            return false;
        }
    }

    @Test
    void eachFieldIsNamedAfterItsAccessor() {
        assertThat(QueuePairField.values())
                .allSatisfy(field -> assertThat(field.name())
                        .isEqualTo(field.method.replaceAll("[A-Z]", "_$0").toUpperCase(Locale.ROOT)));
    }

    @Test
    void builtAttributesHaveWhatWasSetEvenIfItIsZero() {
        QueuePairAttributes attributes =
                QueuePairAttributes.builder().qkey(0).ackTimeout(Duration.ZERO).build();
        assertThat(QueuePairField.values())
                .filteredOn(attributes::has)
                .containsExactlyInAnyOrder(QueuePairField.QKEY, QueuePairField.ACK_TIMEOUT);
    }

    @Test
    void queriedAttributesHaveExactlyWhatCanBeRead() throws ReflectiveOperationException {
        QueuePair connected = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable()).qp;
        QueuePairAttributes before = connected.attributes();
        connected.connect(connected.endpoint());
        QueuePairAttributes after = connected.attributes();
        QueuePairAttributes datagram = new QueuePairFixture(fabric.open())
                .createQueuePair(QueuePairSpec.datagram())
                .qp
                .attributes();
        List<QueuePairAttributes> all = List.of(before, after, datagram);
        assertThat(all).map(each -> each.has(QueuePairField.ADDRESS)).containsExactly(false, true, false);
        assertThat(all).map(each -> each.has(QueuePairField.QKEY)).containsExactly(false, false, true);
        for (QueuePairAttributes attributes : all) {
            for (QueuePairField field : QueuePairField.values()) {
                assertThat(attributes.has(field))
                        .as("%s of %s", field, attributes)
                        .isEqualTo(canRead(attributes, field));
            }
        }
    }
}
