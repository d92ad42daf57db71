package io.github.verbs4j.internal.binding;

import io.github.verbs4j.internal.abi.ibv_recv_wr;
import io.github.verbs4j.internal.abi.ibv_send_wr;
import io.github.verbs4j.internal.abi.ibv_sge;
import io.github.verbs4j.internal.abi.ibv_wc;

/** Offsets of the data path's structs as constants, with nested unions flattened. */
public final class Layouts {
    public static final long SGE_BYTES = ibv_sge.sizeof();
    public static final long SGE_ADDRESS = ibv_sge.addr$offset();
    public static final long SGE_LENGTH = ibv_sge.length$offset();
    public static final long SGE_KEY = ibv_sge.lkey$offset();

    // Send and receive requests begin with the same four fields.
    public static final long WR_ID = ibv_recv_wr.wr_id$offset();
    public static final long WR_NEXT = ibv_recv_wr.next$offset();
    public static final long WR_SGES = ibv_recv_wr.sg_list$offset();
    public static final long WR_SGE_COUNT = ibv_recv_wr.num_sge$offset();

    // The data path relies on three adjacent pairs: count and opcode, flags and immediate, SGE length and key.
    public static final long WR_OPCODE = ibv_send_wr.opcode$offset();
    public static final long WR_FLAGS = ibv_send_wr.send_flags$offset();
    /** Immediate data, or the key to invalidate. */
    public static final long WR_IMMEDIATE = ibv_send_wr.imm_data$offset();

    private static final long RDMA = ibv_send_wr.wr$offset() + ibv_send_wr.wr.rdma$offset();
    /** Atomics keep their address here too. */
    public static final long WR_REMOTE_ADDRESS = RDMA + ibv_send_wr.wr.rdma.remote_addr$offset();

    public static final long WR_REMOTE_KEY = RDMA + ibv_send_wr.wr.rdma.rkey$offset();

    private static final long ATOMIC = ibv_send_wr.wr$offset() + ibv_send_wr.wr.atomic$offset();
    public static final long WR_COMPARE_OR_ADD = ATOMIC + ibv_send_wr.wr.atomic.compare_add$offset();
    public static final long WR_SWAP = ATOMIC + ibv_send_wr.wr.atomic.swap$offset();
    public static final long WR_ATOMIC_KEY = ATOMIC + ibv_send_wr.wr.atomic.rkey$offset();

    private static final long UD = ibv_send_wr.wr$offset() + ibv_send_wr.wr.ud$offset();
    public static final long WR_AH = UD + ibv_send_wr.wr.ud.ah$offset();
    public static final long WR_REMOTE_QP = UD + ibv_send_wr.wr.ud.remote_qpn$offset();
    public static final long WR_REMOTE_QKEY = UD + ibv_send_wr.wr.ud.remote_qkey$offset();

    public static final long WR_REMOTE_SRQ = ibv_send_wr.qp_type$offset()
            + ibv_send_wr.qp_type.xrc$offset()
            + ibv_send_wr.qp_type.xrc.remote_srqn$offset();

    public static final long WR_WINDOW = ibv_send_wr.bind_mw$offset() + ibv_send_wr.bind_mw.mw$offset();
    public static final long WR_WINDOW_KEY = ibv_send_wr.bind_mw$offset() + ibv_send_wr.bind_mw.rkey$offset();
    public static final long WR_BIND_INFO = ibv_send_wr.bind_mw$offset() + ibv_send_wr.bind_mw.bind_info$offset();

    private static final long TSO = ibv_send_wr.tso$offset();
    public static final long WR_TSO_HEADER = TSO + ibv_send_wr.tso.hdr$offset();
    /** The segment size follows it, and each has 16 bits. */
    public static final long WR_TSO_HEADER_BYTES = TSO + ibv_send_wr.tso.hdr_sz$offset();

    // What the ibv_wr_* functions need and ibv_send_wr lacks is kept in the room of a bind.
    /** An SRD request's address handle, queue pair number and Q_Key, laid out as {@code wr.ud} is. */
    public static final long WR_SRD_DESTINATION = WR_WINDOW;

    public static final long WR_FLUSH_LENGTH = WR_WINDOW;
    /** The placement type in the low byte, and the selectivity level in the next. */
    public static final long WR_FLUSH_KIND = WR_WINDOW_KEY;

    public static final long WC_BYTES = ibv_wc.sizeof();
    public static final long WC_ID = ibv_wc.wr_id$offset();
    public static final long WC_STATUS = ibv_wc.status$offset();
    public static final long WC_OPCODE = ibv_wc.opcode$offset();
    public static final long WC_VENDOR_ERROR = ibv_wc.vendor_err$offset();
    public static final long WC_LENGTH = ibv_wc.byte_len$offset();
    /** Immediate data, or the key that was invalidated. */
    public static final long WC_IMMEDIATE = ibv_wc.imm_data$offset();

    public static final long WC_QP = ibv_wc.qp_num$offset();
    public static final long WC_SOURCE_QP = ibv_wc.src_qp$offset();
    public static final long WC_FLAGS = ibv_wc.wc_flags$offset();
    public static final long WC_PKEY_INDEX = ibv_wc.pkey_index$offset();
    public static final long WC_SOURCE_LID = ibv_wc.slid$offset();
    public static final long WC_SERVICE_LEVEL = ibv_wc.sl$offset();
    public static final long WC_PATH_BITS = ibv_wc.dlid_path_bits$offset();

    // verbs4j's own record of an extended completion: an ibv_wc, two times, and two tags.
    public static final long WC_TIMESTAMP = WC_BYTES;
    public static final long WC_WALL_CLOCK = WC_TIMESTAMP + Long.BYTES;
    public static final long WC_FLOW_TAG = WC_WALL_CLOCK + Long.BYTES;
    public static final long WC_VLAN_TAG = WC_FLOW_TAG + Integer.BYTES;
    public static final long WC_EXTENDED_BYTES = WC_VLAN_TAG + Integer.BYTES;

    private Layouts() {}
}
