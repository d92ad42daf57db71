package io.github.verbs4j.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.testing.ChildProcess;
import io.github.verbs4j.testing.QueuePairFixture;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.Fabric;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.Operation;
import io.github.verbs4j.verbs.QueuePairSpec;
import io.github.verbs4j.verbs.RemoteRegion;
import io.github.verbs4j.verbs.SendRequest;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** In a JVM of its own, because an access that the JVM does not guard ends it with SIGBUS. */
class TruncatedFileTest {
    @Test
    void atomicsOnATruncatedFileFailAndTheJvmLives(@TempDir Path folder) {
        try (ChildProcess child = ChildProcess.startMain(
                List.of(), TruncatedFileTest.class, folder.resolve("words").toString())) {
            assertThat(child.awaitSuccess().lines()).containsExactly("false", "false", "false");
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Fabric fabric = Fabric.software();
                FileChannel file = FileChannel.open(
                        Path.of(arguments[0]),
                        StandardOpenOption.CREATE,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE)) {
            QueuePairFixture side = new QueuePairFixture(fabric.open());
            MemoryRegion region = side.pd.register(
                    file.map(FileChannel.MapMode.READ_WRITE, 0, 4096, Arena.ofAuto()),
                    Access.REMOTE_ATOMIC,
                    Access.REMOTE_WRITE);
            RemoteRegion words = region.remote();
            file.truncate(0);
            for (SendRequest request : List.of(
                    new SendRequest().compareAndSwap(words, 0, 0, 1).into(side.memory, 0, 8),
                    new SendRequest().fetchAndAdd(words, 0, 1).into(side.memory, 0, 8),
                    new SendRequest().atomicWrite(words, 0, 1))) {
                side.createQueuePair(QueuePairSpec.reliable()
                                .extended(Operation.COMPARE_AND_SWAP, Operation.FETCH_AND_ADD, Operation.ATOMIC_WRITE))
                        .qp
                        .connect(side.qp.endpoint());
                System.out.println(side.postAndWait(request).isSuccess());
            }
            region.close();
        }
    }
}
