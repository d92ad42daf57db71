/**
 * The software device's connection manager, entered by {@code SoftLibrdmacm}. {@code SoftId} and
 * {@code SoftEventChannel} are the C objects; {@code CmPortTable} and {@code TcpPorts} hold bound ports. Each id has a
 * {@code SoftHandshake}, whose {@code HandshakePeer} is another in this process, or a {@code RemoteHandshakePeer}.
 */
@NullMarked
package io.github.verbs4j.internal.software.cm;

import org.jspecify.annotations.NullMarked;
