package io.github.verbs4j.bench;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** C, which makes its own queues and is entered once for each burst of posts or polls. */
@SuppressWarnings("EnumOrdinal") // bench.h has the same enums.
final class NativeContender extends Contender {
    enum Way {
        CLASSIC,
        EXTENDED,
        RINGS
    }

    private final long queues;
    private final long peer;
    private final int calls;

    NativeContender(Case of, Way way) {
        this(of, way, Arena.global().allocate(2 * Case.SOURCE_BYTES, Case.SOURCE_BYTES));
    }

    private NativeContender(Case of, Way way, MemorySegment memory) {
        super(of, memory);
        calls = of.calls();
        queues = Mlx5Library.call("open_queues", way.ordinal(), of.work().ordinal(), of.length(), memory.address());
        peer = openPeer(of, memory, (int) Mlx5Library.call("first_qp_number", queues), 0);
        Mlx5Library.call("connect_queues", queues, way.ordinal(), peer == 0 ? 0 : numberOf(peer));
    }

    /** Gives 0 if the case has no peer. */
    static long openPeer(Case of, MemorySegment memory, int queuePairNumber, int psn) {
        return of.work().hasPeer()
                ? Mlx5Library.call("open_peer", of.work().ordinal(), memory.address(), queuePairNumber, psn)
                : 0;
    }

    static int numberOf(long peer) {
        return (int) Mlx5Library.call("peer_number", peer);
    }

    @Override
    void postBurst() {
        if (of.work() != Case.Work.EMPTY) {
            Mlx5Library.postBurst(queues, calls);
        }
    }

    @Override
    void pollBurst() {
        Mlx5Library.pollBurst(queues, calls);
    }

    @Override
    long peer() {
        return peer;
    }

    @Override
    long idSum() {
        return Mlx5Library.call("id_sum", queues);
    }
}
