/** The {@code doctor} command: checks of the JVM, the libraries, the kernel and each device. */
@NullMarked
package io.github.verbs4j.cli.doctor;

import org.jspecify.annotations.NullMarked;
