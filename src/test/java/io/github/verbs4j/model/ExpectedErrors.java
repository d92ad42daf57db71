package io.github.verbs4j.model;

import io.github.verbs4j.verbs.ClosedResourceException;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The exceptions that a call may throw, one for each mistake in it. If there are none, the call must succeed. */
final class ExpectedErrors {
    private final Set<Class<?>> allowed = new LinkedHashSet<>();

    static ExpectedErrors ifClosed(ModelResource... used) {
        return new ExpectedErrors()
                .when(Stream.of(used).anyMatch(each -> each != null && !each.open), ClosedResourceException.class);
    }

    ExpectedErrors badArgument(boolean mistake) {
        return when(mistake, IllegalArgumentException.class);
    }

    ExpectedErrors badState(boolean mistake) {
        return when(mistake, IllegalStateException.class);
    }

    private ExpectedErrors when(boolean mistake, Class<?> type) {
        if (mistake) {
            allowed.add(type);
        }
        return this;
    }

    boolean isEmpty() {
        return allowed.isEmpty();
    }

    boolean allows(RuntimeException thrown) {
        return allowed.contains(thrown.getClass());
    }

    @Override
    public String toString() {
        return allowed.isEmpty()
                ? "success"
                : allowed.stream().map(Class::getSimpleName).collect(Collectors.joining(" or "));
    }
}
