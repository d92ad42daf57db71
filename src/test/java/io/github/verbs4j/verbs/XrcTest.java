package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No other stack of CI has XRC. */
class XrcTest extends FabricTest {
    private Context context;
    private QueuePairFixture sender;

    @BeforeEach
    void open() {
        context = fabric.open();
        sender = new QueuePairFixture(context).createQueuePair(QueuePairSpec.xrcSend());
    }

    private record Inbox(QueuePairFixture side, SharedReceiveQueue srq) {
        static Inbox in(XrcDomain domain) {
            QueuePairFixture side = new QueuePairFixture(domain.context());
            SharedReceiveQueue srq = side.pd.createXrcSrq(domain, side.cq, 8, 1);
            srq.post(new ReceiveRequest().into(side.memory));
            return new Inbox(side, srq);
        }

        String take() throws InterruptedException {
            return side.readText(0, side.takeCompletion().orThrow().length());
        }
    }

    private QueuePair connect(XrcDomain domain) {
        QueuePair target = domain.createQueuePair();
        target.connect(sender.qp.endpoint());
        sender.qp.connect(target.endpoint());
        return target;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachRequestChoosesItsQueueAndWithItTheMemoryThatItMayReach(boolean extended) throws Exception {
        if (extended) {
            sender.createQueuePair(QueuePairSpec.xrcSend().extended(Operation.SEND, Operation.READ));
        }
        XrcDomain domain = context.openXrcDomain();
        Inbox first = Inbox.in(domain);
        Inbox second = Inbox.in(domain);
        connect(domain);

        sender.postAndWait(sender.prepareSend(0, "to second").toSrq(second.srq.number()))
                .orThrow();
        sender.postAndWait(sender.prepareSend(0, "to first").toSrq(first.srq.number()))
                .orThrow();
        assertThat(List.of(first.take(), second.take())).containsExactly("to first", "to second");
        SendRequest read =
                new SendRequest().read(second.side.memory.remote(), 3).into(sender.memory, 0, 6);
        sender.postAndWait(read.toSrq(second.srq.number())).orThrow();
        assertThat(sender.readText(0, 6)).isEqualTo("second");
        assertThat(sender.postAndWait(read.toSrq(first.srq.number())).status())
                .isEqualTo(CompletionStatus.REMOTE_ACCESS_ERROR);
    }

    @Test
    void aTargetSharedThroughAFileOutlivesItsCreator(@TempDir Path folder) throws Exception {
        XrcDomain creators = context.openXrcDomain(folder.resolve("domain"));
        QueuePair target = connect(creators);
        try (Fabric other = Fabric.software()) {
            XrcDomain shared = other.open().openXrcDomain(folder.resolve("domain"));
            QueuePair opened = shared.openQueuePair(target.number());
            Inbox inbox = Inbox.in(shared);
            creators.close();

            assertThat(target.isOpen()).isFalse();
            assertThatIllegalStateException().isThrownBy(opened::reset).withMessageContaining("only its creator");
            assertThat(opened.state()).isEqualTo(QueuePairState.READY_TO_SEND);
            sender.postAndWait(sender.prepareSend(0, "shared").toSrq(inbox.srq.number()))
                    .orThrow();
            assertThat(inbox.take()).isEqualTo("shared");
        }
    }

    @Test
    void privateDomainsAreApart() throws Exception {
        XrcDomain other = context.openXrcDomain();
        QueuePair target = connect(context.openXrcDomain());

        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> other.openQueuePair(target.number()))
                .withMessageContaining("no queue pair " + target.number());
        assertThat(sender.postAndWait(
                                new SendRequest().toSrq(Inbox.in(other).srq.number()))
                        .status())
                .isEqualTo(CompletionStatus.REMOTE_INVALID_REQUEST);
    }

    @Test
    void misuseIsRefused(@TempDir Path folder) {
        QueuePair target = connect(context.openXrcDomain());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sender.qp.post(new SendRequest()))
                .withMessageContaining("toSrq");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> target.post(new SendRequest()))
                .withMessageContaining("XRC_SEND end");
        assertThatIllegalStateException()
                .isThrownBy(() -> sender.postReceive(1, 0, 8))
                .withMessageContaining("no receive queue");
        assertThatIllegalStateException().isThrownBy(target::protectionDomain);
        assertThatExceptionOfType(VerbsException.class)
                .isThrownBy(() -> context.openXrcDomain(folder.resolve("no/such")))
                .withMessageContainingAll("ENOENT", "no/such");
    }
}
