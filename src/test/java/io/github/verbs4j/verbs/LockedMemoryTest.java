package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.verbs4j.internal.abi.Abi;
import io.github.verbs4j.internal.abi.rlimit;
import io.github.verbs4j.testing.BackgroundTask;
import io.github.verbs4j.testing.ContractTest;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import org.junit.jupiter.api.Test;

class LockedMemoryTest extends ContractTest {
    private static final int CAP_IPC_LOCK = 14;
    private static final int CAPABILITY_VERSION_3 = 0x20080522;

    @Override
    protected Fabric createFabric() {
        System.setProperty("verbs4j.software.memlock", "true");
        try {
            return super.createFabric();
        } finally {
            System.clearProperty("verbs4j.software.memlock");
        }
    }

    @Test
    void passingTheLimitGivesTheSizeTheLimitAndTheRemedy() throws Exception {
        ProtectionDomain pd = fabric.open().allocatePd();
        // On a thread of its own: the kernel refuses descriptors that a thread with other credentials opened.
        VerbsException failure =
                BackgroundTask.call(() -> allocateUnderLimit(pd)).join();

        assertThat(failure).hasMessageContainingAll("1048576", "65536", "ulimit -l");
        assertThat(failure.errnoName()).isEqualTo("ENOMEM");
        assertThat(failure.call()).startsWith("ibv_reg_mr");
        assertThat(countObjects("mr")).isZero();
    }

    private static VerbsException allocateUnderLimit(ProtectionDomain pd) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limit = rlimit.allocate(arena);
            MemorySegment header = arena.allocateFrom(JAVA_INT, CAPABILITY_VERSION_3, 0);
            MemorySegment capabilities = arena.allocate(JAVA_INT, 6);
            libc("getrlimit", Abi.RLIMIT_MEMLOCK(), limit);
            libc("capget", header.address(), capabilities);
            // Root is exempt from the limit, so this thread gives that capability up.
            capabilities.set(JAVA_INT, 0, capabilities.get(JAVA_INT, 0) & ~(1 << CAP_IPC_LOCK));
            libc("capset", header.address(), capabilities);
            libc("setrlimit", Abi.RLIMIT_MEMLOCK(), arena.allocateFrom(JAVA_LONG, 64 << 10, rlimit.rlim_max(limit)));
            try {
                pd.allocate(4096, LOCAL_WRITE).close();
                return catchThrowableOfType(VerbsException.class, () -> pd.allocate(1 << 20, LOCAL_WRITE));
            } finally {
                libc("setrlimit", Abi.RLIMIT_MEMLOCK(), limit);
            }
        }
    }

    private static void libc(String name, long first, MemorySegment second) {
        Linker linker = Linker.nativeLinker();
        MethodHandle function = linker.downcallHandle(
                linker.defaultLookup().find(name).orElseThrow(), FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS));
        int result;
        try {
            result = (int) function.invokeExact(first, second);
        } catch (Throwable t) {
            throw new AssertionError(name, t);
        }
        assertThat(result).as(name).isZero();
    }
}
