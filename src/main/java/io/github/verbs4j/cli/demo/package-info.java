/** The {@code demo} command: a client and a server in one process, over RC or SRD. */
@NullMarked
package io.github.verbs4j.cli.demo;

import org.jspecify.annotations.NullMarked;
