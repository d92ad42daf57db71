import io.github.verbs4j.socket.RdmaServerSocket;
import io.github.verbs4j.socket.RdmaSocket;
import io.github.verbs4j.verbs.Fabric;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A service that counts words for any number of clients. A call sends a word, and returns how often the service has seen
 * it. The socket does the flow control, so this is the program that one would write for TCP.
 */
@SuppressWarnings("DefaultPackage")
public final class RpcService {
    private RpcService() {}

    public static void main(String[] arguments) throws IOException {
        try (Fabric fabric = Boolean.getBoolean("software") ? Fabric.software() : Fabric.system()) {
            run(fabric, System.out, arguments);
        }
    }

    public static void run(Fabric fabric, PrintStream out, String... arguments) throws IOException {
        if (arguments.length < 3 || !arguments[0].matches("server|client")) {
            throw new IllegalArgumentException("usage: RpcService server ADDRESS PORT | client ADDRESS PORT WORD...");
        }
        InetSocketAddress address = new InetSocketAddress(arguments[1], Integer.parseInt(arguments[2]));
        if (arguments[0].equals("client")) {
            try (RdmaSocket socket = RdmaSocket.connect(fabric, address)) {
                call(socket, List.of(arguments).subList(3, arguments.length), out);
                return;
            }
        }
        Map<String, Long> counts = new ConcurrentHashMap<>();
        try (RdmaServerSocket listener = RdmaServerSocket.bind(fabric, address)) {
            out.println("listening on " + address.getHostString() + " port "
                    + listener.localAddress().getPort());
            while (listener.isOpen()) {
                try {
                    RdmaSocket socket = listener.accept();
                    Thread.startVirtualThread(() -> serve(socket, counts, out));
                } catch (IOException e) {
                    out.println("cannot accept: " + e.getMessage());
                }
            }
        }
    }

    private static void serve(RdmaSocket socket, Map<String, Long> counts, PrintStream out) {
        try (socket) {
            DataInputStream requests = new DataInputStream(socket.inputStream());
            DataOutputStream replies = new DataOutputStream(socket.outputStream());
            while (true) {
                replies.writeLong(counts.merge(requests.readUTF(), 1L, Long::sum));
            }
        } catch (EOFException e) {
            out.println("a client has finished");
        } catch (IOException e) {
            out.println("lost a client: " + e.getMessage());
        }
    }

    private static void call(RdmaSocket socket, List<String> words, PrintStream out) throws IOException {
        DataOutputStream requests = new DataOutputStream(socket.outputStream());
        DataInputStream replies = new DataInputStream(socket.inputStream());
        for (String word : words) {
            requests.writeUTF(word);
            out.println(word + " " + replies.readLong());
        }
    }
}
