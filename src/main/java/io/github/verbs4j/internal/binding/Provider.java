package io.github.verbs4j.internal.binding;

import static io.github.verbs4j.internal.abi.Abi.IBV_WC_IP_CSUM_OK;
import static io.github.verbs4j.internal.abi.Abi.IBV_WC_WITH_INV;

import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.Home;
import io.github.verbs4j.internal.os.Os;

/**
 * The driver library behind a context, and its quirks. It is recognised by the file that holds its functions, because
 * udev and administrators rename devices.
 */
public enum Provider {
    MLX5("libmlx5"),
    EFA("libefa"),
    RXE("librxe"),
    SIW("libsiw"),
    MANA("libmana"),
    IRDMA("libirdma"),
    OTHER("");

    private final String libraryPrefix;

    Provider(String libraryPrefix) {
        this.libraryPrefix = libraryPrefix;
    }

    public static Provider of(long context) {
        String path = libraryOf(context);
        return ofLibrary(path.substring(path.lastIndexOf('/') + 1));
    }

    static String libraryOf(long context) {
        return Os.libraryOf(Slots.read(context, Call.IBV_POST_SEND));
    }

    static Provider ofLibrary(String fileName) {
        for (Provider provider : values()) {
            if (fileName.startsWith(provider.libraryPrefix)) {
                return provider;
            }
        }
        return OTHER;
    }

    /** Whether a post or poll stays in user space and is brief, so that it may hold off safepoints. */
    public boolean allowsCritical(Call call) {
        if ("false".equals(System.getProperty("verbs4j.critical"))) {
            return false;
        }
        if (call.home() == Home.IBV_QP_EX || call.home() == Home.IBV_CQ_EX) {
            // The functions listed take or release a lock that stays held while Java code runs. The rest only touch
            // memory.
            return hasKnownDataPath()
                    && switch (call) {
                        case IBV_WR_START, IBV_WR_COMPLETE, IBV_WR_ABORT, IBV_START_POLL, IBV_NEXT_POLL, IBV_END_POLL ->
                            false;
                        default -> true;
                    };
        }
        return switch (this) {
            case MLX5 -> call != Call.IBV_POLL_CQ || !mlx5MayStall();
            // Its poll takes the send queue's lock, which an extended post holds across Java code.
            case EFA -> call != Call.IBV_POLL_CQ;
            case RXE, SIW -> !entersKernel(call);
            case MANA, IRDMA, OTHER -> false;
        };
    }

    /** Whether a call is known to make a system call, which costs so much that taking a lock as well does not show. */
    public boolean entersKernel(Call call) {
        return (this == RXE || this == SIW) && call == Call.IBV_POST_SEND;
    }

    private static boolean mlx5MayStall() {
        return System.getenv("MLX5_FREEZE_ON_ERROR_CQE") != null
                || System.getenv("MLX5_STALL_CQ_POLL") != null
                || System.getenv("MLX5_DEBUG_MASK") != null;
    }

    /**
     * In rxe, ending a poll after {@code ibv_next_poll} found nothing moves the ring past its producer. In an older
     * efa, ending one after it met a closed queue pair's completion frees an id twice.
     */
    public boolean hasSoundNextPoll() {
        return this != RXE && this != EFA;
    }

    /** An older libefa keeps only the low 16 bits of a receive buffer's length. No message of its devices is that long. */
    public boolean truncatesReceiveLengths() {
        return this == EFA;
    }

    /** In rxe, {@code ibv_wr_set_sge_list} takes every element to be as long as the first. */
    public boolean hasSoundSgeList() {
        return this != RXE;
    }

    /** In mlx5, an {@code ibv_wr_*} builder that finds the queue full overwrites the request before it. */
    public boolean hasSoundBuilders() {
        return this != MLX5;
    }

    /** If TSO headers wrap round the end of its ring, mlx5 writes the buffers 32 bytes late, and the card reads old ones. */
    public boolean wrapsTsoHeadersSoundly() {
        return this != MLX5;
    }

    /** Whether verbs4j knows how its posts and polls behave, and which fields of a completion they write. */
    public boolean hasKnownDataPath() {
        return this == MLX5 || this == EFA || this == RXE || this == SIW;
    }

    /** mlx5 and efa leave the length of a send's or write's completion as it was. */
    public boolean writesEveryLength() {
        return this != MLX5 && this != EFA;
    }

    /** efa keeps a destroyed queue pair's completions, and a poll that meets one drops it and fails with EINVAL. */
    public boolean failsOnStaleCompletions() {
        return this == EFA;
    }

    /** rxe and siw round depths up, and report the result only to a query. */
    public boolean reportsDepthsOnlyToQueries() {
        return this == RXE || this == SIW;
    }

    /** In rdma-core 53 to 56, every modify to ready-to-send restarts MANA's sequence numbers. */
    public boolean allowsModifyWhileSending() {
        return this != MANA;
    }

    /** In the event that establishes an outgoing connection, these two give each depth in the other's field. */
    public boolean swapsNegotiatedDepths() {
        return this == SIW || this == IRDMA;
    }

    /** siw's query gives each depth in the other's field too. */
    public boolean swapsQueriedDepths() {
        return this == SIW;
    }

    /** siw takes a send after its connection has ended, and never completes it. libefa refuses one. */
    public boolean flushesLateSends() {
        return this != SIW && this != EFA;
    }

    /** libsiw refuses a receive with no buffer, and libefa counts it without telling the device. */
    public boolean takesReceivesWithoutSge() {
        return this != SIW && this != EFA;
    }

    /** siw registers a region at the memory's own address, whatever it is told. */
    public boolean honoursIova() {
        return this != SIW;
    }

    /** siw adds its header of 4 bytes to the length in one byte, which 252 would overflow. */
    public int iwarpPrivateDataLimit() {
        return this == SIW ? 251 : 252;
    }

    public boolean hasImmediateData() {
        return this != SIW;
    }

    /** iWARP places a read's response as it does a write. siw alone does not check the target's rights. */
    public boolean checksReadTargetsOnIwarp() {
        return this != SIW;
    }

    /** rxe passes on the kernel's own flag for a remote invalidation, which in verbs.h means a good checksum. */
    public int invalidatedFlag() {
        return IBV_WC_WITH_INV() | (this == RXE ? IBV_WC_IP_CSUM_OK() : 0);
    }
}
