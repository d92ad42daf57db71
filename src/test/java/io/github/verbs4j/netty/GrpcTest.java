package io.github.verbs4j.netty;

import static io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.StatusException;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The client is given a socket address, so gRPC looks up no name and asks for no proxy. */
class GrpcTest extends ChannelTest {
    private static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(BIDI_STREAMING)
            .setFullMethodName("Test/Echo")
            .build();

    private Server server;
    private ManagedChannel client;

    @BeforeEach
    void start() throws IOException {
        server = NettyServerBuilder.forAddress(Loops.anyPort())
                .channelFactory(() -> new RdmaServerSocketChannel(fabric))
                // gRPC needs this loop in order to stop, and a test ends the other.
                .bossEventLoopGroup(loops.clients)
                .workerEventLoopGroup(loops.servers)
                .addService(ServerServiceDefinition.builder("Test")
                        .addMethod(ECHO, ServerCalls.asyncBidiStreamingCall(Echo::new))
                        .build())
                .build()
                .start();
        client = NettyChannelBuilder.forAddress(server.getListenSockets().getFirst())
                .channelFactory(() -> new RdmaSocketChannel(fabric), InetSocketAddress.class)
                .eventLoopGroup(loops.clients)
                .usePlaintext()
                .build();
    }

    @AfterEach
    void stop() throws InterruptedException {
        if (client != null) {
            assertThat(client.shutdownNow().awaitTermination(TEST_TIMEOUT.toSeconds(), SECONDS))
                    .isTrue();
            assertThat(server.shutdownNow().awaitTermination(TEST_TIMEOUT.toSeconds(), SECONDS))
                    .isTrue();
        }
    }

    private BlockingClientCall<byte[], byte[]> call() {
        return ClientCalls.blockingBidiStreamingCall(client, ECHO, CallOptions.DEFAULT);
    }

    @Test
    void streamsThatShareAConnectionEchoEveryByte() throws Exception {
        List<BlockingClientCall<byte[], byte[]>> calls = List.of(call(), call(), call());
        Random random = new Random(1);
        for (int size : new int[] {0, 1, 100, 16_385, 1_500_000, 7}) {
            List<byte[]> sent = new ArrayList<>();
            for (BlockingClientCall<byte[], byte[]> call : calls) {
                sent.add(randomBytes(random, size));
                assertThat(call.write(sent.getLast())).isTrue();
            }
            for (BlockingClientCall<byte[], byte[]> call : calls) {
                assertSameBytes(call.read(), sent.removeFirst());
            }
        }
        for (BlockingClientCall<byte[], byte[]> call : calls) {
            call.halfClose();
            assertThat(call.read()).as("the end of the stream").isNull();
        }
        assertThat(countObjects("qp")).as("the two ends of one RDMA connection").isEqualTo(2);
    }

    @Test
    void aCallIsUnavailableOnceTheServerHasGone() throws Exception {
        BlockingClientCall<byte[], byte[]> call = call();
        call.write(new byte[] {1});
        assertThat(call.read()).containsExactly(1);
        Loops.stop(loops.servers);
        assertThatThrownBy(call::read)
                .isInstanceOfSatisfying(
                        StatusException.class,
                        e -> assertThat(e.getStatus().getCode()).isEqualTo(Status.Code.UNAVAILABLE));
    }

    private record Echo(StreamObserver<byte[]> replies) implements StreamObserver<byte[]> {
        @Override
        public void onNext(byte[] message) {
            replies.onNext(message);
        }

        @Override
        public void onCompleted() {
            replies.onCompleted();
        }

        /** The call is over, so there is nobody to tell. */
        @Override
        public void onError(Throwable cause) {}
    }

    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                return stream.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
