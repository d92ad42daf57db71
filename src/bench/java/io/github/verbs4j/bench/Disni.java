package io.github.verbs4j.bench;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_SUCCESS;

import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.IbvWC;
import com.ibm.disni.verbs.RdmaVerbs;
import com.ibm.disni.verbs.SVCPollCq;
import com.ibm.disni.verbs.SVCPostSend;
import com.ibm.disni.verbs.impl.NatIbvCQ;
import com.ibm.disni.verbs.impl.NatIbvQP;
import io.github.verbs4j.verbs.CompletionQueue;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.QueuePair;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * DiSNI's fastest use: requests serialised ahead, their modifiers looked up once, and only the changed fields stored. It
 * can make queues only through librdmacm, so it is given verbs4j's.
 */
final class Disni {
    /** DiSNI reads a direct buffer's address, and logs through SLF4J. */
    static final List<String> FLAGS =
            List.of("--add-exports=java.base/sun.nio.ch=ALL-UNNAMED", "-Dslf4j.internal.verbosity=ERROR");

    record Slot(SVCPostSend.SendWRMod request, SVCPostSend.RdmaMod target, SVCPostSend.SgeMod source) {
        static Slot[] allOf(SVCPostSend post, int length) throws IOException {
            Slot[] slots = new Slot[length];
            for (int i = 0; i < length; i++) {
                SVCPostSend.SendWRMod request = post.getWrMod(i);
                slots[i] = new Slot(request, request.getRdmaMod(), request.getSgeMod(0));
            }
            return slots;
        }

        void fill(long id, long from, long to, int bytes) {
            request.setWr_id(id);
            target.setRemote_addr(to);
            source.setAddr(from);
            source.setLength(bytes);
        }
    }

    private Disni() {}

    static boolean isInstalled() {
        return Stream.of(System.getProperty("java.library.path").split(File.pathSeparator, -1))
                .anyMatch(folder -> Files.exists(Path.of(folder, System.mapLibraryName("disni"))));
    }

    /** A list of writes within one region. */
    static SVCPostSend newPost(QueuePair qp, MemoryRegion region, int length) throws IOException {
        List<IbvSendWR> writes =
                Stream.generate(() -> newWrite(region)).limit(length).toList();
        return RdmaVerbs.open().postSend(new NatIbvQP(qp.unsafeNativeHandle().address(), null), writes, null);
    }

    private static IbvSendWR newWrite(MemoryRegion region) {
        IbvSge source = new IbvSge();
        source.setLkey(region.localKey());
        IbvSendWR write = new IbvSendWR();
        write.getSg_list().add(source);
        write.setNum_sge(1);
        write.setOpcode(IbvSendWR.IBV_WR_RDMA_WRITE);
        write.setSend_flags(IbvSendWR.IBV_SEND_SIGNALED);
        write.getRdma().setRkey(region.remote().key());
        return write;
    }

    static IbvWC[] newCompletions(int length) {
        return Stream.generate(IbvWC::new).limit(length).toArray(IbvWC[]::new);
    }

    static SVCPollCq newPoll(CompletionQueue cq, IbvWC[] completions) throws IOException {
        NatIbvCQ queue = new NatIbvCQ(cq.unsafeNativeHandle().address(), null, null, 0);
        return RdmaVerbs.open().pollCQ(queue, completions, completions.length);
    }

    /** Throws if the request failed. */
    static long idOf(IbvWC completion) {
        if (completion.getStatus() != IBV_WC_SUCCESS()) {
            throw new IllegalStateException("a request failed");
        }
        return completion.getWr_id();
    }
}
