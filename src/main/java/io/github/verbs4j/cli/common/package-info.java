/** Code that several commands use: options, argument syntax, output, and the connections of ping, demo and doctor. */
@NullMarked
package io.github.verbs4j.cli.common;

import org.jspecify.annotations.NullMarked;
