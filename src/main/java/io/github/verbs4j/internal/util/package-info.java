/** Argument checks, system properties, deadlines, IP addresses and cleanup, for every higher layer and the commands. */
@NullMarked
package io.github.verbs4j.internal.util;

import org.jspecify.annotations.NullMarked;
