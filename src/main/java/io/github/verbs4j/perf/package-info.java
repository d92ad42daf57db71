// Measurement belongs here, on the public API and internal.util. Flags and printing belong in cli.perf.
//   Settings   PerfSettings has the defaults, rules and derived values. DeviceLimits checks them against a device.
//   Sides      PerfClient and PerfServer extend PerfSession. InProcessRun starts both, and TcpRun either or both.
//   Protocol   ControlChannel sends its messages over a MessageChannel, or a TcpControlLink on a TcpLink.
//              SharedSettings and ResultCodec write and read their bodies.
//   Loops      The client's TimedLoop is a BandwidthLoop or a LatencyLoop, which fills a LatencyHistogram.
//              The server's is ResponderLoop. All use the DataQueues through DataPath, which keeps the SendCredits.
//              LoopRunner runs and watches them. PeakRate finds a BandwidthLoop's peak.
//   perftest   TcpRun starts a PerftestSession, which follows the stock tools' steps. PerftestLink carries the
//              PerftestTerms, PerftestKeys and PerftestReport. PerftestHandshake connects the queues, which have a
//              BufferLayout. The loops are PerftestLatencyLoop, PerftestReceiveLoop and BandwidthLoop.

/**
 * Bandwidth and latency runs in the manner of perftest, for a program or benchmark to embed. Start at
 * {@link io.github.verbs4j.perf.Perf}.
 */
@NullMarked
package io.github.verbs4j.perf;

import org.jspecify.annotations.NullMarked;
