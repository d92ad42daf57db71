package io.github.verbs4j.internal.software;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.EventChannel;
import io.github.verbs4j.cm.PortSpace;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.CmEvents;
import io.github.verbs4j.testing.FabricTest;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.Tools;
import io.github.verbs4j.verbs.CompletionChannel;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.CompletionQueueSpec;
import io.github.verbs4j.verbs.Context;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.QueuePair;
import io.github.verbs4j.verbs.QueuePairAttributes;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.SharedReceiveQueue;
import io.github.verbs4j.verbs.WindowType;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What C code finds behind the software device's native handles. Each function returns the line that failed, or 0. */
class NativeHandleTest extends FabricTest {
    private static final String SOURCE = """
            #include <arpa/inet.h>
            #include <errno.h>
            #include <string.h>
            #include <rdma/rdma_cma.h>
            #define CHECK(condition) if (!(condition)) return __LINE__

            int queues(struct ibv_context *context, struct ibv_pd *pd, struct ibv_qp *qp, struct ibv_cq *sends,
                       struct ibv_cq *receives, struct ibv_srq *srq, struct ibv_comp_channel *channel)
            {
                CHECK(!strcmp(context->device->name, "soft0") && context->async_fd >= 0 && pd->context == context);
                CHECK(qp->context == context && qp->pd == pd && qp->qp_type == IBV_QPT_RC && qp->state == IBV_QPS_RTS);
                CHECK(qp->send_cq == sends && qp->recv_cq == receives && qp->srq == srq);
                CHECK(sends->context == context && sends->channel == channel && sends->cqe == 8);
                CHECK(srq->context == context && srq->pd == pd);
                CHECK(channel->context == context && channel->fd >= 0 && channel->refcnt == 1);
                return 0;
            }

            int memory(struct ibv_pd *pd, struct ibv_mr *mr, void *bytes, struct ibv_mw *mw, struct ibv_ah *ah)
            {
                CHECK(mr->context == pd->context && mr->pd == pd && mr->addr == bytes && mr->length == 64 && mr->lkey);
                CHECK(mw->context == pd->context && mw->pd == pd && mw->type == IBV_MW_TYPE_2 && mw->rkey);
                CHECK(ah->context == pd->context && ah->pd == pd);
                return 0;
            }

            int connection(struct rdma_cm_id *id, struct ibv_qp *qp, struct rdma_event_channel *channel)
            {
                struct rdma_ib_addr *gids = &id->route.addr.addr.ibaddr;
                union ibv_gid loopback;
                inet_pton(AF_INET6, "::ffff:127.0.0.1", &loopback);
                CHECK(id->verbs == qp->context && id->qp == qp && id->pd == qp->pd && id->channel == channel);
                CHECK(id->ps == RDMA_PS_TCP && id->qp_type == IBV_QPT_RC && id->port_num == 1);
                CHECK(!memcmp(&gids->sgid, &loopback, 16) && !memcmp(&gids->dgid, &loopback, 16));
                CHECK(gids->pkey == 0xFFFF);
                return 0;
            }

            int xrc_target(struct ibv_qp *qp)
            {
                CHECK(qp->qp_type == IBV_QPT_XRC_RECV && qp->state == IBV_QPS_INIT && qp->handle);
                return 0;
            }

            int null_pointers(struct ibv_qp *qp, struct ibv_mw *mw)
            {
                struct ibv_context_ops *ops = &qp->context->ops;
                struct verbs_context *more = verbs_get_ctx(qp->context);
                struct ibv_device_attr_ex device;
                struct ibv_sge nowhere = {.length = 4};
                struct ibv_send_wr *bad, send = {.opcode = IBV_WR_SEND, .num_sge = 1};
                struct ibv_recv_wr *bad_receive, receive = {.num_sge = 1};
                struct ibv_wc wc;

                CHECK(ops->post_send(NULL, &send, &bad) == EINVAL);
                CHECK(ops->post_send(qp, &send, NULL) == EINVAL);
                CHECK(ops->post_send(qp, NULL, &bad) == 0);
                CHECK(ops->post_send(qp, &send, &bad) == EINVAL && bad == &send);
                send.sg_list = &nowhere;
                send.send_flags = IBV_SEND_INLINE;
                CHECK(ops->post_send(qp, &send, &bad) == EINVAL);
                send.opcode = IBV_WR_BIND_MW;
                CHECK(ops->post_send(qp, &send, &bad) == EINVAL);
                CHECK(ops->post_recv(qp, &receive, &bad_receive) == EINVAL);
                CHECK(ops->post_srq_recv(NULL, &receive, &bad_receive) == EINVAL);
                CHECK(ops->poll_cq(NULL, 1, &wc) == -EINVAL && ops->poll_cq(qp->send_cq, 1, NULL) == -EINVAL);
                CHECK(ops->req_notify_cq(NULL, 0) == EINVAL);
                CHECK(ops->bind_mw(qp, mw, NULL) == EINVAL);
                CHECK(more->query_port(qp->context, 1, NULL, sizeof(struct ibv_port_attr)) == EINVAL);
                CHECK(more->query_device_ex(qp->context, NULL, NULL, sizeof device) == EINVAL);
                CHECK(more->query_device_ex(qp->context, NULL, &device, sizeof device) == 0);
                CHECK(!more->create_qp_ex(qp->context, NULL) && !more->create_cq_ex(qp->context, NULL));

                struct ibv_qp_ex *builder = (struct ibv_qp_ex *)qp;
                ibv_wr_start(builder);
                ibv_wr_send(builder);
                ibv_wr_set_sge_list(builder, 1, NULL);
                CHECK(ibv_wr_complete(builder) == EINVAL);
                ibv_wr_start(builder);
                ibv_wr_bind_mw(builder, mw, 0, NULL);
                CHECK(ibv_wr_complete(builder) == EINVAL);
                ibv_wr_start(builder);
                ibv_wr_atomic_write(builder, 0, 0, NULL);
                CHECK(ibv_wr_complete(builder) == EINVAL);
                builder->wr_start(NULL);
                return 0;
            }
            """;

    private static SymbolLookup library;

    @BeforeAll
    static void compile(@TempDir Path folder) throws IOException {
        Tools.requireCompiler();
        Path output = folder.resolve("handles.so");
        ChildProcess.run(
                "gcc",
                "-shared",
                "-fPIC",
                "-o",
                output.toString(),
                Files.writeString(folder.resolve("handles.c"), SOURCE).toString());
        library = SymbolLookup.libraryLookup(output, Arena.ofAuto());
    }

    private static void assertPasses(String function, MemorySegment... arguments) throws Throwable {
        MemoryLayout[] pointers = Collections.nCopies(arguments.length, ADDRESS).toArray(MemoryLayout[]::new);
        int line = (int) Linker.nativeLinker()
                .downcallHandle(library.find(function).orElseThrow(), FunctionDescriptor.of(JAVA_INT, pointers))
                .invokeWithArguments(List.of(arguments));
        assertThat(line).as(() -> SOURCE.lines().toList().get(line - 1)).isZero();
    }

    @Test
    void queuesNameWhatTheyWereMadeFrom() throws Throwable {
        Context context = fabric.open();
        ProtectionDomain pd = context.allocatePd();
        CompletionChannel channel = context.createCompletionChannel();
        CompletionQueueSpec notifying =
                CompletionQueueSpec.builder(8).channel(channel).build();
        CompletionQueue sends = context.createCq(notifying);
        context.createCq(notifying).close();
        CompletionQueue receives = context.createCq(8);
        SharedReceiveQueue srq = pd.createSrq(4);
        QueuePair qp = pd.createQueuePair(QueuePairSpec.reliable()
                .sendCompletionQueue(sends)
                .receiveCompletionQueue(receives)
                .sharedReceiveQueue(srq)
                .build());
        qp.connect(qp.endpoint());

        assertPasses(
                "queues",
                context.unsafeNativeHandle(),
                pd.unsafeNativeHandle(),
                qp.unsafeNativeHandle(),
                sends.unsafeNativeHandle(),
                receives.unsafeNativeHandle(),
                srq.unsafeNativeHandle(),
                channel.unsafeNativeHandle());
    }

    @Test
    void regionsWindowsAndAddressHandlesNameTheirDomain() throws Throwable {
        QueuePairFixture side = new QueuePairFixture(fabric.open()).createQueuePair(QueuePairSpec.datagram());
        MemoryRegion region = side.pd.allocate(64);

        assertPasses(
                "memory",
                side.pd.unsafeNativeHandle(),
                region.unsafeNativeHandle(),
                region.segment(),
                side.pd.allocateWindow(WindowType.TYPE_2).unsafeNativeHandle(),
                side.pd.createAh(side.qp.addressOf(side.qp.endpoint())).unsafeNativeHandle());
    }

    @Test
    void anIdHasItsDomainAndGids() throws Throwable {
        EventChannel channel = EventChannel.open(fabric);
        CmId id = CmEvents.resolveRoute(
                CmId.create(channel, PortSpace.TCP), new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 1));

        assertPasses(
                "connection",
                id.unsafeNativeHandle(),
                CmEvents.addQueuePair(id).qp.unsafeNativeHandle(),
                channel.unsafeNativeHandle());
    }

    @Test
    void anXrcTargetShowsItsState() throws Throwable {
        QueuePair target = fabric.open().openXrcDomain().createQueuePair();
        target.modify(QueuePairAttributes.toInit(target).build());

        assertPasses("xrc_target", target.unsafeNativeHandle());
    }

    @Test
    void nullPointersAreRefused() throws Throwable {
        QueuePairFixture side = new QueuePairFixture(fabric.open())
                .createQueuePair(QueuePairSpec.reliable()
                        .inlineBytes(8)
                        .extended(Operation.SEND, Operation.BIND, Operation.ATOMIC_WRITE));
        side.qp.connect(side.qp.endpoint());

        assertPasses(
                "null_pointers",
                side.qp.unsafeNativeHandle(),
                side.pd.allocateWindow(WindowType.TYPE_1).unsafeNativeHandle());
    }
}
