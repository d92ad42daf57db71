package io.github.verbs4j.verbs.internal;

import static io.github.verbs4j.internal.abi.Abi.EFD_CLOEXEC;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.internal.os.Os;

/** rdma-core reports a missing device or driver when it has only run out of file descriptors. This finds that out. */
public final class DescriptorShortage {
    /** How many descriptors rdma-core has open at once while it finds and opens a device. */
    private static final int FOR_ONE_DEVICE = 4;

    private DescriptorShortage() {}

    /** Throws for a shortage of descriptors, if there is one and it could have caused this failure. */
    static void checkAfter(CallFailure failure) {
        boolean opensDevices =
                failure.call() == Call.IBV_GET_DEVICE_LIST || failure.call().home() == Home.LIBRDMACM;
        if (opensDevices && (failure.errno() == Errno.ENODEV.code() || failure.errno() == Errno.ENOSYS.code())) {
            checkAfter(failure.call());
        }
    }

    /** Throws if the process has too few spare descriptors to open a device. */
    public static void checkAfter(Call call) {
        requireSpare(call, FOR_ONE_DEVICE);
    }

    static void requireSpare(Call call, int count) {
        int[] probes = new int[count];
        int opened = 0;
        try {
            for (; opened < count; opened++) {
                probes[opened] = Os.LIBC.eventfd(0, EFD_CLOEXEC());
            }
        } catch (CallFailure none) {
            throw VerbsErrors.failure(call, none.errno());
        } finally {
            for (int i = 0; i < opened; i++) {
                Os.LIBC.close(probes[i]);
            }
        }
    }
}
