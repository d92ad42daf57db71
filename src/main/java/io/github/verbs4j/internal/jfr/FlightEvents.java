package io.github.verbs4j.internal.jfr;

import java.net.InetSocketAddress;
import java.util.List;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/**
 * Reports to JDK Flight Recorder. Thread-safe, and not for the data path.
 *
 * <p>Loading an event class starts much of JFR, and fails on a runtime without it, so none is loaded until a recording
 * has begun. A failure loses the event and nothing else, because callers are often halfway through a change. For the
 * same reason this class has no static initializer: a stack overflow there would make every later call throw.
 *
 * <p>An {@code Object} is recorded as its {@code toString()}, which is called only if the event is wanted.
 */
public final class FlightEvents {
    private static @Nullable Boolean hasJfr;

    private FlightEvents() {}

    /** Whether a recording has ever begun, so that a caller can skip the work of finding an event's values. */
    public static boolean mayBeRecording() {
        try {
            Boolean present = hasJfr;
            if (present == null) {
                Module jfr = ModuleLayer.boot().findModule("jdk.jfr").orElse(null);
                present = jfr != null && FlightEvents.class.getModule().canRead(jfr);
                hasJfr = present;
            }
            return present && FlightRecorder.isInitialized();
        } catch (Throwable lost) {
            return false;
        }
    }

    /** An attempt to connect or accept has ended. {@code queuePair} is 0 if it has none; {@code failure} null if none. */
    public static void connect(
            @Nullable InetSocketAddress local,
            @Nullable InetSocketAddress peer,
            @Nullable String device,
            int queuePair,
            @Nullable Object failure) {
        try {
            if (mayBeRecording()) {
                ConnectEvent.emit(local, peer, device, queuePair, failure);
            }
        } catch (Throwable lost) {
            // See the class's comment.
        }
    }

    /** An established connection has ended. */
    public static void disconnect(
            @Nullable InetSocketAddress local,
            @Nullable InetSocketAddress peer,
            @Nullable String device,
            int queuePair,
            Object reason,
            String detail) {
        try {
            if (mayBeRecording()) {
                DisconnectEvent.emit(local, peer, device, queuePair, reason, detail);
            }
        } catch (Throwable lost) {
            // See the class's comment.
        }
    }

    /** Memory has been registered, or registered again. Keys stay out, because a remote key grants access. */
    public static void registration(String device, long bytes, long pinnedBytes, Object access, boolean copied) {
        try {
            if (mayBeRecording()) {
                RegistrationEvent.emit(device, bytes, pinnedBytes, access, copied);
            }
        } catch (Throwable lost) {
            // See the class's comment.
        }
    }

    /** A device has reported an async event. {@code port} is 0, and {@code resource} null, if it concerns none. */
    public static void asyncEvent(String device, Object type, int port, @Nullable Object resource) {
        try {
            if (mayBeRecording()) {
                DeviceEvent.emit(device, type, port, resource);
            }
        } catch (Throwable lost) {
            // See the class's comment.
        }
    }

    /** The collector has released a resource that was never closed. */
    public static void leak(Object resource, List<StackTraceElement> createdAt) {
        try {
            if (mayBeRecording()) {
                LeakEvent.emit(resource, createdAt);
            }
        } catch (Throwable lost) {
            // See the class's comment.
        }
    }
}
