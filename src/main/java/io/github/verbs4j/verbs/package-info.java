// The package-private classes stay beside the public ones, because the data path reads their fields directly. A class
// whose name ends in Node holds a resource's native state, and DeviceNode is their base. By topic:
//   Device: ContextNode, DeviceList, DeviceQueries, DeviceSysfs, Addressing, GidChoice, AsyncEvents, SiwRingOffset,
//      CmAccess (serves the package cm), Codes (C enums), WireFormat (stored values).
//   Memory: ProtectionDomainNode, MemoryRegionNode, MemoryWindowNode, DeviceMemoryNode, Registration,
//      FileRegistration, SegmentlessRegions, PendingRegion, LocalBuffer, BufferFreeList.
//   Queue pair set-up: QueuePairNode, QueuePairFactory, CreationErrors, BringUp, QueuePairAttributeCodec,
//      SharedReceiveQueueNode, AddressHandleNode, MulticastGroups, XrcDomainNode, XrcTargets.
//   Raw Ethernet: RssQueuePairs, ReceiveWorkQueueNode, IndirectionTableNode, PacketFlowNode, FlowCountersNode,
//      FlowSpec, FlowAddress.
//   Post: WorkRequest, WorkQueue, SendQueue, SendRules, SendFields, RawFrames, WindowBinder, ReceiveQueue.
//   Poll: CompletionQueueNode, CompletionChannelNode, Poller, CompletionFields, CompletionFormat, Receivers,
//      RouteHeader, QueueHealth, StaleCompletions.
//   Direct path: DirectPath, DirectTrial, DirectQueuePair, DirectSendQueue, ThreadDomainNode, ParentDomainNode.
//   Transfers: Transfer, TransferScheduler.

/**
 * Devices, memory, queues and work requests: libibverbs. Start at {@link io.github.verbs4j.verbs.Fabric}.
 *
 * <h2>Lifetimes</h2>
 *
 * Every resource is an {@link RdmaResource}. Closing is repeatable, works from any thread and in any order,
 * closes whatever depends on the resource first, wakes threads that wait on it, and waits out calls in progress.
 * Later use throws {@link io.github.verbs4j.verbs.ClosedResourceException}. A resource that becomes unreachable is
 * released, and logged as a leak, once no device or peer can be using it.
 *
 * <h2>Errors</h2>
 *
 * Bad arguments throw {@link java.lang.IllegalArgumentException} or {@link java.lang.IndexOutOfBoundsException}, a
 * call in the wrong state throws {@link java.lang.IllegalStateException}, and a failed C call throws
 * {@link io.github.verbs4j.verbs.VerbsException}.
 */
@NullMarked
package io.github.verbs4j.verbs;

import org.jspecify.annotations.NullMarked;
