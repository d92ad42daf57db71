package consumer;

import io.github.verbs4j.cm.ConnParam;
import io.github.verbs4j.cm.ConnectRequest;
import io.github.verbs4j.cm.Connector;
import io.github.verbs4j.cm.Listener;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FabricUnavailableException;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.net.InetSocketAddress;
import java.util.concurrent.FutureTask;

/** Reads a greeting over a connection, or prints why it cannot. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = Fabric.software();
                Listener listener = Listener.bind(fabric, new InetSocketAddress("127.0.0.1", 0))) {
            FutureTask<Boolean> server = new FutureTask<>(() -> serve(listener.take()));
            Thread.startVirtualThread(server);
            System.out.println(ask(Connector.resolve(fabric, listener.localAddress())));
            server.get();
        } catch (FabricUnavailableException e) {
            System.out.println(e.getMessage());
        }
    }

    private static boolean serve(ConnectRequest request) throws InterruptedException {
        ProtectionDomain pd = request.context().allocatePd();
        MemoryRegion greeting = pd.allocate(64, Access.REMOTE_READ);
        greeting.segment().setString(0, "Hello, RDMA");
        request.createQueuePair(pd, spec(request.context().createCq(1)));
        ConnParam reply =
                ConnParam.builder().privateData(greeting.remote().toBytes()).build();
        request.accept(reply).awaitDisconnect();
        return true;
    }

    private static String ask(Connector connector) throws InterruptedException {
        try (ProtectionDomain pd = connector.context().allocatePd()) {
            CompletionQueue cq = connector.context().createCq(1);
            QueuePair qp = connector.createQueuePair(pd, spec(cq));
            MemoryRegion copy = pd.allocate(64, Access.LOCAL_WRITE);
            RemoteRegion greeting = RemoteRegion.fromBytes(connector.connect().peerPrivateData());
            qp.post(new SendRequest().read(greeting, 0).into(copy));
            cq.take().orThrow();
            return copy.segment().getString(0);
        }
    }

    private static QueuePairSpec spec(CompletionQueue cq) {
        return QueuePairSpec.reliable().completionQueue(cq).build();
    }
}
