package io.github.verbs4j.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelOption;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** The getter and setter of each option that a configuration of type {@code C} adds to Netty's own. */
final class OptionTable<C> {
    private record Accessors<C, T>(Function<C, T> getter, BiConsumer<C, T> setter) {}

    private final Map<ChannelOption<?>, Accessors<C, ?>> accessors = new LinkedHashMap<>();

    <T> OptionTable<C> with(ChannelOption<T> option, Function<C, T> getter, BiConsumer<C, T> setter) {
        accessors.put(option, new Accessors<>(getter, setter));
        return this;
    }

    ChannelOption<?>[] options() {
        return accessors.keySet().toArray(ChannelOption<?>[]::new);
    }

    boolean has(ChannelOption<?> option) {
        return accessors.containsKey(option);
    }

    <T> T get(C config, ChannelOption<T> option) {
        return accessorsOf(option).getter().apply(config);
    }

    <T> void set(C config, ChannelOption<T> option, T value) {
        accessorsOf(option).setter().accept(config, value);
    }

    @SuppressWarnings("unchecked") // The method "with" matches the types.
    private <T> Accessors<C, T> accessorsOf(ChannelOption<T> option) {
        return (Accessors<C, T>) requireNonNull(accessors.get(option));
    }
}
