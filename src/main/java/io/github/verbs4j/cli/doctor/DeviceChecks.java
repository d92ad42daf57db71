package io.github.verbs4j.cli.doctor;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.cli.common.CommandFailure;
import io.github.verbs4j.cli.common.PeerConnection;
import io.github.verbs4j.cli.common.SrdPair;
import io.github.verbs4j.tools.DeviceChoice;
import io.github.verbs4j.tools.Loopback;
import io.github.verbs4j.tools.MessageChannel;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.Datagram;
import io.github.verbs4j.verbs.Device;
import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.FailedCompletionException;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.ReceiveRequest;
import io.github.verbs4j.verbs.SendRequest;
import io.github.verbs4j.verbs.Transport;
import io.github.verbs4j.verbs.UnsupportedVerbException;
import io.github.verbs4j.verbs.VerbsException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Tries what one device has, by sending messages to itself. What it lacks is a warning, and what breaks a failure. */
final class DeviceChecks {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final String SEE_THE_LOG = "mend any failure above; `sudo dmesg` may have the driver's reason";
    private static final int MESSAGE_BYTES = 8;

    private final Fabric fabric;
    private final Device device;
    private final String name;
    private final DeviceChoice choice;
    private final Consumer<Finding> report;

    DeviceChecks(Fabric fabric, Device device, DeviceChoice choice, Consumer<Finding> report) {
        this.fabric = fabric;
        this.device = device;
        this.report = report;
        name = device.name();
        this.choice = new DeviceChoice(Optional.of(name), choice.port(), choice.gidIndex());
    }

    /** Returns whether the device carried a message. */
    boolean run() throws InterruptedException {
        DeviceChoice.Port port;
        try (Context context = fabric.open(name)) {
            context.allocatePd().allocate(MESSAGE_BYTES, Access.LOCAL_WRITE);
            port = choice.ports(fabric).getFirst();
        } catch (VerbsException e) {
            report.accept(Finding.failure("verbs", name + ": " + e.getMessage(), SEE_THE_LOG));
            return false;
        }
        report.accept(Finding.ok("verbs", name + " opens and registers memory"));
        if (!port.isActive()) {
            report.accept(Finding.warning(
                    "verbs",
                    name + " was not tried further, because " + port + " is "
                            + port.attributes().state()));
            return false;
        }
        Finding reliable = tryReliable(port);
        report.accept(reliable);
        Finding datagrams = tryDatagrams(port);
        report.accept(datagrams);
        Optional<Finding> srd = port.hasSrd() ? Optional.of(trySrd(port)) : Optional.empty();
        srd.ifPresent(report);
        report.accept(tryDirectPath());
        return Stream.concat(Stream.of(reliable, datagrams), srd.stream())
                .anyMatch(finding -> finding.level() == Finding.Level.OK);
    }

    /** Only EFA has SRD, so no other device hears of it. */
    private Finding trySrd(DeviceChoice.Port port) throws InterruptedException {
        try (SrdPair pair = SrdPair.open(fabric, port, choice, TIMEOUT)) {
            byte[] message = "verbs4j?".getBytes(US_ASCII);
            SrdPair.RoundTrip trip = pair.new RoundTrip(message.length);
            trip.outgoing.segment().copyFrom(MemorySegment.ofArray(pair.carry(message, true)));
            trip.transfer(message.length);
            if (trip.incoming.segment().mismatch(MemorySegment.ofArray(message)) >= 0) {
                throw new CommandFailure("bytes came back changed");
            }
            boolean reads = pair.pullsBy == Operation.READ;
            boolean writes = pair.pushesBy == Operation.WRITE;
            String carries = name + " carries a message" + (reads ? ", a read" : "") + (writes ? ", a write" : "");
            return reads && writes
                    ? Finding.ok("SRD", carries)
                    : Finding.warning(
                            "SRD",
                            carries + ", and has no RDMA " + (reads ? "write" : writes ? "read" : "read or write"),
                            "use sends instead; the instance type decides, and writes also need rdma-core 46 or newer");
        } catch (VerbsException | CommandFailure | IllegalArgumentException e) {
            return Finding.failure("SRD", name + ": " + e.getMessage(), SEE_THE_LOG);
        }
    }

    /** The direct path is only a preference, so its absence is no fault. Making the queue runs its trial. */
    private Finding tryDirectPath() {
        try (Context context = fabric.open(name)) {
            return Finding.ok(
                    "direct path",
                    context.createCq(CompletionQueueSpec.builder(1).direct(true).build())
                            .whyNotDirect()
                            .map(reason -> name + " takes the classic path instead, because " + reason)
                            .orElse(name + " passes its trial"));
        } catch (VerbsException e) {
            return Finding.failure("direct path", name + ": " + e.getMessage(), SEE_THE_LOG);
        }
    }

    private Finding tryReliable(DeviceChoice.Port port) throws InterruptedException {
        Loopback loopback;
        try {
            loopback = Loopback.open(fabric, choice);
        } catch (UnsupportedVerbException e) {
            return Finding.warning(
                    "RC",
                    name + " has no RC, and so no connections" + (port.hasSrd() ? "" : ", RDMA reads or RDMA writes"),
                    port.hasSrd()
                            ? "use SRD on it, as demo and `perf -c SRD` do; ping and cat need another device"
                            : "programs can send datagrams on it; ping and cat need another device");
        } catch (VerbsException | IllegalStateException e) {
            return Finding.failure("RC", String.valueOf(e.getMessage()), SEE_THE_LOG);
        }
        report.accept(connectionManager(loopback));
        try (loopback;
                MessageChannel.Ends ends = loopback.connect(PeerConnection.CAPACITY, TIMEOUT)) {
            new PeerConnection(ends.client(), TIMEOUT).send(new byte[MESSAGE_BYTES]);
            new PeerConnection(ends.server(), TIMEOUT).receive();
            return Finding.ok(
                    "RC",
                    name + " carries a message, connected "
                            + (loopback instanceof Loopback.ByHand ? "by hand" : "by the connection manager"));
        } catch (VerbsException | CommandFailure | IllegalArgumentException e) {
            return Finding.failure("RC", name + ": " + e.getMessage(), SEE_THE_LOG);
        }
    }

    private Finding connectionManager(Loopback loopback) {
        return switch (loopback) {
            case Loopback.Managed managed ->
                Finding.ok(
                        "connection manager",
                        name + " can listen on "
                                + managed.listener().localAddress().getAddress().getHostAddress());
            case Loopback.ByHand byHand ->
                Finding.warning(
                        "connection manager",
                        byHand.reason(),
                        "it needs librdmacm, rdma_ucm and an IP address on the device's interface, which on InfiniBand is ib_ipoib's",
                        "until then connect by hand, as demo does; ping cannot run, nor can perf between processes, except with --perftest");
        };
    }

    private Finding tryDatagrams(DeviceChoice.Port port) throws InterruptedException {
        Finding lacking = Finding.warning("UD", name + " has no UD, and so no datagrams or multicast", "use RC on it");
        if (device.transport() == Transport.IWARP) {
            return lacking;
        }
        try (Context context = fabric.open(name)) {
            ProtectionDomain domain = context.allocatePd();
            CompletionQueue completions = context.createCq(2);
            QueuePair pair;
            try {
                pair = domain.createQueuePair(choice.on(port)
                        .applyTo(QueuePairSpec.datagram())
                        .completionQueue(completions)
                        .sendDepth(1)
                        .receiveDepth(1)
                        .build());
            } catch (UnsupportedVerbException e) {
                return lacking;
            }
            pair.activate();
            Endpoint self = pair.endpoint();
            pair.post(new ReceiveRequest()
                    .into(domain.allocate(Datagram.HEADER_BYTES + MESSAGE_BYTES, Access.LOCAL_WRITE)));
            pair.post(new SendRequest()
                    .from(domain.allocate(MESSAGE_BYTES))
                    .to(domain.createAh(pair.addressOf(self)), self.queuePairNumber(), self.qkey()));
            for (int i = 0; i < 2; i++) {
                completions
                        .poll(TIMEOUT)
                        .orElseThrow(() -> new CommandFailure("a datagram to itself did not arrive"))
                        .orThrow();
            }
            return Finding.ok("UD", name + " carries a datagram");
        } catch (VerbsException | FailedCompletionException | CommandFailure | IllegalArgumentException e) {
            return Finding.failure("UD", name + ": " + e.getMessage(), SEE_THE_LOG);
        }
    }
}
