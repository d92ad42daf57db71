package io.github.verbs4j.cm;

import static java.util.Objects.requireNonNull;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.util.CloseStack;
import io.github.verbs4j.internal.util.Deadline;
import io.github.verbs4j.internal.util.IpAddresses;
import io.github.verbs4j.internal.util.Preferences;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.PortState;
import io.github.verbs4j.verbs.RdmaResource;
import io.github.verbs4j.verbs.VerbsException;
import io.github.verbs4j.verbs.internal.VerbsErrors;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Waits for connect requests on an address and port ({@code rdma_listen} and {@code rdma_get_request}). The port is
 * the connection manager's own, except on iWARP, which uses TCP's.
 *
 * <p>Thread-safe. Closing it rejects the requests that nobody has taken; taken ones and connections live on.
 */
public final class Listener implements RdmaResource {
    private static final int DEFAULT_BACKLOG = 1024;
    private static final int BEST_MERIT = 3;
    private static final int PORTS_TO_TRY = 16;

    private final CmId id;

    private Listener(CmId id) {
        this.id = id;
        id.node.role = "the listener on " + Addresses.format(id.node.binding().local());
    }

    /**
     * Listens for reliable connections on an address of an RDMA interface, or on the wildcard address for all of them.
     * Port 0 takes a free one. Up to 1,024 requests wait to be taken. A loopback address is refused unless a device
     * has it, as the software device does.
     */
    public static Listener bind(Fabric fabric, InetSocketAddress address) {
        for (int attempt = 1; ; attempt++) {
            CmId id = CmId.create(fabric, PortSpace.TCP);
            try {
                return listen(id.bind(address), DEFAULT_BACKLOG);
            } catch (RuntimeException e) {
                CloseStack.undoAfter(e, id::close);
                // The kernel picks a port without asking TCP, whose ports iWARP uses.
                boolean taken = e instanceof VerbsException failure && failure.errno() == Errno.EADDRINUSE.code();
                if (!taken || address.getPort() != 0 || attempt == PORTS_TO_TRY) {
                    throw e;
                }
            }
        }
    }

    /**
     * Listens on a free port where this machine can connect to itself: at the first of its addresses that an active
     * port has, trying loopback first and link-local last. If the system property {@code verbs4j.device} names a device,
     * that one is preferred. On a real device other machines can reach the address too.
     *
     * @throws VerbsException if no device has an IP address
     */
    public static Listener bindLocal(Fabric fabric) {
        VerbsException refusal =
                VerbsErrors.failure(Call.RDMA_BIND_ADDR, Errno.EADDRNOTAVAIL.code(), "the machine has no IP address");
        InetAddress secondBest = null;
        int secondMerit = -1;
        for (InetAddress address : IpAddresses.listLocal()) {
            try {
                Listener listener = bind(fabric, new InetSocketAddress(address, 0));
                int merit = listener.merit();
                if (merit == BEST_MERIT) {
                    return listener;
                }
                listener.close();
                if (merit > secondMerit) {
                    secondBest = address;
                    secondMerit = merit;
                }
            } catch (VerbsException e) {
                // The kernel binds a loopback address, which is then refused at the listen.
                if (!e.call().equals(Call.RDMA_BIND_ADDR.functionName()) && e.errno() != Errno.EADDRNOTAVAIL.code()) {
                    throw e;
                }
                refusal = e;
            }
        }
        if (secondBest != null) {
            return bind(fabric, new InetSocketAddress(secondBest, 0));
        }
        throw VerbsErrors.because(refusal, "found no IP address on an RDMA device; give its interface one");
    }

    /** The kernel binds an address whatever its port's state. A failure closes the listener. */
    private int merit() {
        try {
            Context context = id.context();
            String device = context.device().name();
            boolean named = Preferences.device().orElse(device).equals(device)
                    && Preferences.port(device).orElse(id.devicePort()) == id.devicePort();
            return (named ? 2 : 0) + (context.port(id.devicePort()).state() == PortState.ACTIVE ? 1 : 0);
        } catch (RuntimeException e) {
            throw CloseStack.undoAfter(e, this::close);
        }
    }

    /** Listens on a bound id of any port space and with any options, which the listener then owns. */
    public static Listener listen(CmId id, int backlog) {
        return new Listener(id.listen(backlog));
    }

    /** Returns the id that listens. */
    public CmId id() {
        return id;
    }

    /** Returns the address and port, with the one that was chosen for port 0. */
    public InetSocketAddress localAddress() {
        return Addresses.requireIp(id.node.binding().local());
    }

    /** Returns the device that has the address, or nothing for a wildcard, whose requests may come on any device. */
    public Optional<Context> context() {
        return id.node.context() == 0 ? Optional.empty() : Optional.of(id.context());
    }

    /**
     * Waits for the next request.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public ConnectRequest take() throws InterruptedException {
        return requireNonNull(await(Deadline.NEVER));
    }

    /**
     * Waits up to a timeout, which may be zero, for the next request.
     *
     * @throws InterruptedException if the thread is interrupted
     */
    public Optional<ConnectRequest> poll(Duration timeout) throws InterruptedException {
        return Optional.ofNullable(await(Deadline.after(timeout)));
    }

    private @Nullable ConnectRequest await(Deadline deadline) throws InterruptedException {
        return Waits.until(id, deadline, () -> {
            Waits.throwIfFailed(id, Call.RDMA_LISTEN, Addresses.format(localAddress()));
            return id.node
                    .backlog
                    .poll()
                    .map(request -> new ConnectRequest(
                            new CmId(id.fabric, id.channel().orElse(null), request.id()),
                            request.event().param()))
                    .orElse(null);
        });
    }

    @Override
    public boolean isOpen() {
        return id.isOpen();
    }

    /** Stops listening, and closes the id. */
    @Override
    public void close() {
        id.close();
    }

    @Override
    public String toString() {
        return "Listener[" + Addresses.format(id.node.binding().local()) + (isOpen() ? "]" : ", closed]");
    }
}
