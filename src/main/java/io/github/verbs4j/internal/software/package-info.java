/**
 * An RDMA device in Java, behind the same C structs and functions as the real libraries. One lock,
 * {@code ObjectTable.LOCK}, guards all state here and in the subpackages, for every fabric of the process.
 *
 * <ul>
 * <li>Entry: {@code SoftwareBackend}, {@code SoftLibibverbs}, {@code SoftDataPath}, {@code WrBuilder} and
 *     {@code Upcalls}. Calls pass through {@code DeviceGate}.
 * <li>One fabric: {@code DeviceState}, {@code DeviceFaults}. All fabrics: {@code ObjectTable}, {@code KeyTable},
 *     {@code DeviceTimer}, {@code Entropy}.
 * <li>Verbs objects: {@code SoftObject} and a subclass for each C struct, such as {@code SoftQp}.
 * <li>Queues: {@code Wqe}, {@code Cqe}, {@code Receives}, {@code Ring}, {@code EventQueue}.
 * <li>Moving data: {@code Requester}, then {@code Responder} or {@code Datagrams}, into a {@code ReceiveTarget}, by
 *     {@code ScatterList}s. A {@code RemoteTransport} leads to other processes.
 * <li>When a strict device starts on a request: {@code Doorbell}, {@code DoorbellWatcher}.
 * <li>Addressing: {@code Port}, {@code PortAddress}, {@code Route}.
 * </ul>
 */
@NullMarked
package io.github.verbs4j.internal.software;

import org.jspecify.annotations.NullMarked;
