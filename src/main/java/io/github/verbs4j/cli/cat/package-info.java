/** The {@code cat} command: a netcat over RDMA sockets. */
@NullMarked
package io.github.verbs4j.cli.cat;

import org.jspecify.annotations.NullMarked;
