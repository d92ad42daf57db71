/** The {@code ping} command: the client and the server of rping's protocol. */
@NullMarked
package io.github.verbs4j.cli.ping;

import org.jspecify.annotations.NullMarked;
