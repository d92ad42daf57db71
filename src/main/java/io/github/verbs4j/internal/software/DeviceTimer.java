package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.os.JvmErrors;
import io.github.verbs4j.internal.os.ServiceThreads;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The daemon thread for retries and completion moderation. It runs while something is scheduled. */
final class DeviceTimer {
    /** Guarded by the device's lock. */
    private static @Nullable ScheduledThreadPoolExecutor executor;

    private DeviceTimer() {}

    /** Runs an action under the device's lock after a delay. */
    static Future<?> schedule(long nanos, Runnable action) {
        Runnable locked = () -> {
            synchronized (ObjectTable.LOCK) {
                action.run();
            }
        };
        return getExecutor().schedule(() -> ServiceThreads.retryOnOutOfMemory(locked), nanos, TimeUnit.NANOSECONDS);
    }

    static void cancel(Future<?> timer) {
        var _ = getExecutor();
        timer.cancel(false);
    }

    /** The executor serves every software fabric, and a stack overflow inside it could leave its lock held. */
    private static ScheduledThreadPoolExecutor getExecutor() {
        JvmErrors.probeStack();
        if (executor == null) {
            ScheduledThreadPoolExecutor created =
                    new ScheduledThreadPoolExecutor(1, ServiceThreads.factory("verbs4j-software-timer"));
            created.setRemoveOnCancelPolicy(true);
            created.setKeepAliveTime(100, TimeUnit.MILLISECONDS);
            created.allowCoreThreadTimeOut(true);
            executor = created;
        }
        return executor;
    }
}
