/** Linux and the JVM: the C library, raw memory, errno, the processor, the JVM's errors and the log. */
@NullMarked
package io.github.verbs4j.internal.os;

import org.jspecify.annotations.NullMarked;
