/** The events that verbs4j gives to JDK Flight Recorder. Only {@code FlightEvents} may be used from outside. */
@NullMarked
package io.github.verbs4j.internal.jfr;

import org.jspecify.annotations.NullMarked;
