/** The {@code perf} command: the flags and output of {@link io.github.verbs4j.perf.Perf}. */
@NullMarked
package io.github.verbs4j.cli.perf;

import org.jspecify.annotations.NullMarked;
