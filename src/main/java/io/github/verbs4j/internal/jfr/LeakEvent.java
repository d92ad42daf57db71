package io.github.verbs4j.internal.jfr;

import java.util.List;
import java.util.stream.Collectors;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

@Name("verbs4j.Leak")
@Label("RDMA Resource Leak")
@Description("The garbage collector has released a resource that was never closed")
@Category("verbs4j")
@StackTrace(false)
final class LeakEvent extends Event {
    @Label("Resource")
    @Nullable
    String resource;

    @Label("Created At")
    @Description("The stack that created it, with -Dverbs4j.trackResources=true")
    @Nullable
    String createdAt;

    static void emit(Object resource, List<StackTraceElement> createdAt) {
        LeakEvent event = new LeakEvent();
        if (event.isEnabled()) {
            event.resource = resource.toString();
            event.createdAt = createdAt.isEmpty()
                    ? null
                    : createdAt.stream().map(Object::toString).collect(Collectors.joining("\n"));
            event.commit();
        }
    }
}
