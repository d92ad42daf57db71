package io.github.verbs4j.internal.jfr;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import org.jspecify.annotations.Nullable;

@Name("verbs4j.Registration")
@Label("RDMA Memory Registration")
@Description("Memory has been registered with a device")
@Category("verbs4j")
final class RegistrationEvent extends Event {
    @Label("Device")
    @Nullable
    String device;

    @Label("Length")
    @DataAmount
    long bytes;

    @Label("Pinned")
    @DataAmount
    long pinnedBytes;

    @Label("Access Rights")
    @Nullable
    String access;

    @Label("Copied")
    @Description("Whether the device was given a copy of the memory")
    boolean copied;

    static void emit(String device, long bytes, long pinnedBytes, Object access, boolean copied) {
        RegistrationEvent event = new RegistrationEvent();
        if (event.isEnabled()) {
            event.device = device;
            event.bytes = bytes;
            event.pinnedBytes = pinnedBytes;
            event.access = access.toString();
            event.copied = copied;
            event.commit();
        }
    }
}
