/**
 * Waiting. A {@code Reactor}'s thread watches descriptors, an {@code EventPump} moves one descriptor's events into Java,
 * and a {@code Signal} wakes the threads that wait for them. An {@code EventSource} gives a
 * pump its steps, and a {@code ReadyList} spares a selector its idle sources.
 */
@NullMarked
package io.github.verbs4j.internal.events;

import org.jspecify.annotations.NullMarked;
