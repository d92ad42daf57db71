/**
 * Code that cli and perf share. Like them, it uses only the public API and {@code internal.util}.
 *
 * <ul>
 *   <li>{@code MessageChannel} is a {@code MessageLink} over an RC queue pair.
 *   <li>{@code DeviceChoice} is the requested device, port and GID. {@code SourceAddress} maps it to an IP address.
 *   <li>{@code Loopback} connects a process to itself, and {@code ServerThread} runs the server side.
 * </ul>
 */
@NullMarked
package io.github.verbs4j.tools;

import org.jspecify.annotations.NullMarked;
