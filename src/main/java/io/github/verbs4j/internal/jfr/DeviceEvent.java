package io.github.verbs4j.internal.jfr;

import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

@Name("verbs4j.AsyncEvent")
@Label("RDMA Async Event")
@Description("A device has reported something outside any completion")
@Category("verbs4j")
@StackTrace(false)
final class DeviceEvent extends Event {
    @Label("Device")
    @Nullable
    String device;

    @Label("Type")
    @Nullable
    String type;

    @Label("Port")
    int port;

    @Label("Resource")
    @Nullable
    String resource;

    static void emit(String device, Object type, int port, @Nullable Object resource) {
        DeviceEvent event = new DeviceEvent();
        if (event.isEnabled()) {
            event.device = device;
            event.type = type.toString();
            event.port = port;
            event.resource = resource == null ? null : resource.toString();
            event.commit();
        }
    }
}
