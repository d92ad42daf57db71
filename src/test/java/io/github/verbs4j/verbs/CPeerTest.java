package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.Await;
import io.github.verbs4j.testing.Capability;
import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.ContractTest;
import io.github.verbs4j.testing.Needs;
import io.github.verbs4j.testing.PairFixture;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.testing.Tools;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** C code, compiled against the real header, works the other end's queues. */
class CPeerTest extends ContractTest {
    private static final String SOURCE = """
#include <arpa/inet.h>
#include <infiniband/verbs.h>

long poll_immediate(struct ibv_cq *cq)
{
    struct ibv_wc wc;
    if (ibv_poll_cq(cq, 1, &wc) != 1 || wc.status != IBV_WC_SUCCESS || !(wc.wc_flags & IBV_WC_WITH_IMM))
        return -1;
    return ntohl(wc.imm_data);
}

long send_immediate(struct ibv_qp *qp)
{
    struct ibv_send_wr *bad, wr = {.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = htonl(0x89ABCDEF)};
    return ibv_post_send(qp, &wr, &bad);
}
""";

    @Test
    @Needs(Capability.IMMEDIATE_DATA)
    void immediateDataHasTheSameValueInCAndJava(@TempDir Path folder) throws Exception {
        Tools.requireCompiler();
        Path library = folder.resolve("peer.so");
        ChildProcess.run(
                "gcc",
                "-shared",
                "-fPIC",
                "-o",
                library.toString(),
                Files.writeString(folder.resolve("peer.c"), SOURCE).toString());
        SymbolLookup peer = SymbolLookup.libraryLookup(library, Arena.ofAuto());
        PairFixture link = PairFixture.open(fabric);
        QueuePairFixture inJava = link.client();
        QueuePairFixture inC = link.server();
        inJava.qp.post(new ReceiveRequest());
        inC.qp.post(new ReceiveRequest());

        inJava.postAndWait(new SendRequest().sendWithImmediate(0x89ABCDEF).solicited(true))
                .orThrow();
        AtomicLong seen = new AtomicLong();
        Await.waitUntil("C sees the message", () -> {
            seen.set(call(peer, "poll_immediate", inC.cq.unsafeNativeHandle()));
            return seen.get() >= 0;
        });
        assertThat(seen).hasValue(0x89ABCDEFL);

        assertThat(call(peer, "send_immediate", inC.qp.unsafeNativeHandle())).isZero();
        assertThat(inJava.takeCompletion().immediate()).isEqualTo(0x89ABCDEF);
    }

    private static long call(SymbolLookup library, String function, MemorySegment argument) {
        try {
            return (long) Linker.nativeLinker()
                    .downcallHandle(library.find(function).orElseThrow(), FunctionDescriptor.of(JAVA_LONG, ADDRESS))
                    .invokeExact(argument);
        } catch (Throwable t) {
            throw new AssertionError(function, t);
        }
    }
}
