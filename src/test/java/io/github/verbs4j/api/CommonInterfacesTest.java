package io.github.verbs4j.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connection;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.cm.PendingConnection;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.TestFabric;
import io.github.verbs4j.verbs.Completion;
import io.github.verbs4j.verbs.CompletionView;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Leaks;
import io.github.verbs4j.verbs.PooledBuffer;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.WorkCompletion;
import java.lang.reflect.Modifier;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Uses the interfaces from outside their packages, as a program does. */
class CommonInterfacesTest extends FabricTest {
    /** A resource's close is repeatable, and a pooled buffer's is not. */
    @Test
    void everyPublicCloseableButTheLeakListenerAndAPooledBufferIsAResource() {
        Stream<Class<?>> closeables = new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages("io.github.verbs4j.verbs", "io.github.verbs4j.cm")
                        .stream()
                        .filter(type -> !type.getPackageName().endsWith(".internal"))
                        .<Class<?>>map(JavaClass::reflect)
                        .filter(type ->
                                Modifier.isPublic(type.getModifiers()) && AutoCloseable.class.isAssignableFrom(type));
        assertThat(closeables.filter(type -> !RdmaResource.class.isAssignableFrom(type)))
                .containsExactlyInAnyOrder(Leaks.class, PooledBuffer.class);
    }

    @Test
    void resourcesOfManyKindsCloseThroughOneList() {
        Context context = fabric.open();
        QueuePairFixture side = new QueuePairFixture(context).createQueuePair(QueuePairSpec.reliable());
        List<RdmaResource> resources = List.of(side.qp, side.memory, side.cq, side.pd, context, fabric);
        for (RdmaResource resource : resources) {
            assertThat(resource.isOpen()).isTrue();
            resource.close();
            assertThat(resource.isOpen()).isFalse();
        }
    }

    private static QueuePairFixture prepare(PendingConnection end) {
        QueuePairFixture side = new QueuePairFixture(end.context());
        side.qp = end.createQueuePair(
                side.pd, QueuePairSpec.reliable().completionQueue(side.cq).build());
        side.postReceive(1, 0, 64);
        assertThat(end.id().queuePair()).containsSame(side.qp);
        assertThat(end.isOpen()).isTrue();
        return side;
    }

    @Test
    void oneMethodPreparesBothEndsWhichAreOpenUntilConnected() throws Exception {
        Listener listener = Listener.bind(fabric, new InetSocketAddress(TestFabric.getIpv4Address(), 0));
        Connector connector = Connector.resolve(fabric, listener.localAddress());
        QueuePairFixture client = prepare(connector);
        BackgroundTask<Connection> outgoing = BackgroundTask.call(connector::connect);
        ConnectRequest request = listener.poll(TEST_TIMEOUT).orElseThrow();
        QueuePairFixture server = prepare(request);
        List<PendingConnection> ends = List.of(connector, request);
        assertThat(ends.getFirst().localAddress()).isEqualTo(ends.getLast().peerAddress());
        try (Connection incoming = request.accept();
                Connection connected = outgoing.join()) {
            assertThat(ends).noneMatch(PendingConnection::isOpen);
            ends.forEach(PendingConnection::close);
            assertThat(List.of(incoming, connected)).allMatch(RdmaResource::isOpen);
            client.postAndWait(client.prepareSend(100, "hello")).orThrow();
            assertThat(server.readText(0, server.takeCompletion().length())).isEqualTo("hello");
        }
    }

    @Test
    void anEndThatNeverConnectsIsOpenUntilItOrItsIdIsClosed() throws Exception {
        Listener listener = Listener.bind(fabric, new InetSocketAddress(TestFabric.getIpv4Address(), 0));
        for (Consumer<PendingConnection> closing : List.<Consumer<PendingConnection>>of(
                PendingConnection::close, end -> end.id().close())) {
            PendingConnection end = Connector.resolve(fabric, listener.localAddress());
            assertThat(end.isOpen()).isTrue();
            closing.accept(end);
            assertThat(end.isOpen()).isFalse();
        }
    }

    private static String describe(WorkCompletion completion) {
        String kind = switch (completion) {
            case Completion _ -> "value";
            case CompletionView _ -> "view";
        };
        return kind + " " + completion.orThrow().id() + " " + completion.operation() + " " + completion.length();
    }

    @Test
    void oneMethodReadsViewsAndCompletionsAndACopyOutlivesTheView() {
        QueuePairFixture side = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.reliable());
        side.qp.connect(side.qp.endpoint());
        List<String> seen = new ArrayList<>();
        List<WorkCompletion> kept = new ArrayList<>();
        Consumer<WorkCompletion> handler = completion -> {
            seen.add(describe(completion));
            kept.add(completion.copy());
        };
        for (int id = 1; id <= 2; id++) {
            side.qp.post(new SendRequest().id(id).read(side.memory.remote(), 64).into(side.memory, 0, 8L * id));
            side.cq.poll(handler::accept, 1);
        }
        assertThat(seen).containsExactly("view 1 READ 8", "view 2 READ 16");
        assertThat(kept).map(CommonInterfacesTest::describe).containsExactly("value 1 READ 8", "value 2 READ 16");
        assertThat(kept.getFirst().copy()).isSameAs(kept.getFirst());
    }
}
