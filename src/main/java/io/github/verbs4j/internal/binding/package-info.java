/**
 * What verbs4j knows of the libraries and providers behind a fabric. Nothing here checks lifetimes.
 *
 * <p>{@code Backend} is what a fabric stands on, and {@code SharedLibraries} is the real one. {@code Provider} holds each
 * driver's quirks, with {@code ProcessSettings}.
 * {@code ExtendedPost} and {@code ExtendedPoll} drive the extended queues. {@code Slots}, {@code Layouts},
 * {@code Opcodes}, {@code Timers} and {@code Transition} are facts of the header and of the InfiniBand specification.
 */
@NullMarked
package io.github.verbs4j.internal.binding;

import org.jspecify.annotations.NullMarked;
