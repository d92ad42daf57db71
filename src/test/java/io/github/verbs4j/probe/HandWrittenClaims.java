package io.github.verbs4j.probe;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.abi.ibv_qp_init_attr;
import io.github.verbs4j.internal.abi.pthread_mutex_t;
import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.binding.Opcodes;
import io.github.verbs4j.internal.os.Platform;
import java.lang.foreign.MemoryLayout;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The numbers that verbs4j writes down or derives itself. */
final class HandWrittenClaims {
    private static final String SGE = "struct ibv_sge";
    private static final String SEND = "struct ibv_send_wr";
    private static final String RECEIVE = "struct ibv_recv_wr";
    private static final String WC = "struct ibv_wc";

    /** Everything that each constant of {@link Layouts} is used as. */
    private static final Map<String, List<String>> MEANINGS = Map.ofEntries(
            entry("SGE_BYTES", List.of("sizeof(" + SGE + ")")),
            entry("SGE_ADDRESS", offsets(SGE, "addr")),
            entry("SGE_LENGTH", offsets(SGE, "length")),
            entry("SGE_KEY", offsets(SGE, "lkey")),
            entry("WR_ID", inBothRequests("wr_id")),
            entry("WR_NEXT", inBothRequests("next")),
            entry("WR_SGES", inBothRequests("sg_list")),
            entry("WR_SGE_COUNT", inBothRequests("num_sge")),
            entry("WR_OPCODE", offsets(SEND, "opcode")),
            entry("WR_FLAGS", offsets(SEND, "send_flags")),
            entry("WR_IMMEDIATE", offsets(SEND, "imm_data", "invalidate_rkey")),
            entry("WR_REMOTE_ADDRESS", offsets(SEND, "wr.rdma.remote_addr", "wr.atomic.remote_addr")),
            entry("WR_REMOTE_KEY", offsets(SEND, "wr.rdma.rkey")),
            entry("WR_COMPARE_OR_ADD", offsets(SEND, "wr.atomic.compare_add")),
            entry("WR_SWAP", offsets(SEND, "wr.atomic.swap")),
            entry("WR_ATOMIC_KEY", offsets(SEND, "wr.atomic.rkey")),
            entry("WR_AH", offsets(SEND, "wr.ud.ah")),
            entry("WR_REMOTE_QP", offsets(SEND, "wr.ud.remote_qpn")),
            entry("WR_REMOTE_QKEY", offsets(SEND, "wr.ud.remote_qkey")),
            entry("WR_REMOTE_SRQ", offsets(SEND, "qp_type.xrc.remote_srqn")),
            entry("WR_WINDOW", offsets(SEND, "bind_mw.mw")),
            entry("WR_WINDOW_KEY", offsets(SEND, "bind_mw.rkey")),
            entry("WR_BIND_INFO", offsets(SEND, "bind_mw.bind_info")),
            entry("WR_TSO_HEADER", offsets(SEND, "tso.hdr")),
            entry(
                    "WR_TSO_HEADER_BYTES",
                    List.of(Claims.offset(SEND, "tso.hdr_sz"), Claims.offset(SEND, "tso.mss") + " - 2")),
            entry("WR_SRD_DESTINATION", offsets(SEND, "bind_mw")),
            entry("WR_FLUSH_LENGTH", offsets(SEND, "bind_mw")),
            entry("WR_FLUSH_KIND", offsets(SEND, "bind_mw.rkey")),
            entry("WC_BYTES", List.of("sizeof(" + WC + ")")),
            entry("WC_ID", offsets(WC, "wr_id")),
            entry("WC_STATUS", offsets(WC, "status")),
            entry("WC_OPCODE", offsets(WC, "opcode")),
            entry("WC_VENDOR_ERROR", offsets(WC, "vendor_err")),
            entry("WC_LENGTH", offsets(WC, "byte_len")),
            entry("WC_IMMEDIATE", offsets(WC, "imm_data", "invalidated_rkey")),
            entry("WC_QP", offsets(WC, "qp_num")),
            entry("WC_SOURCE_QP", offsets(WC, "src_qp")),
            entry("WC_FLAGS", offsets(WC, "wc_flags")),
            entry("WC_PKEY_INDEX", offsets(WC, "pkey_index")),
            entry("WC_SOURCE_LID", offsets(WC, "slid")),
            entry("WC_SERVICE_LEVEL", offsets(WC, "sl")),
            entry("WC_PATH_BITS", offsets(WC, "dlid_path_bits")),
            entry("WC_TIMESTAMP", List.of("sizeof(" + WC + ")")),
            entry("WC_WALL_CLOCK", List.of("sizeof(" + WC + ") + sizeof(uint64_t)")),
            entry("WC_FLOW_TAG", List.of("sizeof(" + WC + ") + 2 * sizeof(uint64_t)")),
            entry("WC_VLAN_TAG", List.of("sizeof(" + WC + ") + 2 * sizeof(uint64_t) + sizeof(uint32_t)")),
            entry("WC_EXTENDED_BYTES", List.of("sizeof(" + WC + ") + 3 * sizeof(uint64_t)")));

    private HandWrittenClaims() {}

    private static List<String> offsets(String type, String... fields) {
        return Stream.of(fields).map(field -> Claims.offset(type, field)).toList();
    }

    private static List<String> inBothRequests(String field) {
        return List.of(Claims.offset(SEND, field), Claims.offset(RECEIVE, field));
    }

    static Claims layouts() throws IllegalAccessException {
        Claims claims = new Claims();
        for (Field constant : Layouts.class.getFields()) {
            assertThat(MEANINGS).as("what the constants of Layouts mean in C").containsKey(constant.getName());
            for (String meaning : MEANINGS.get(constant.getName())) {
                claims.equal(meaning, constant.getLong(null));
            }
        }
        return claims;
    }

    static Claims opcodes() throws IllegalAccessException {
        Claims claims = new Claims();
        for (Field opcode : Opcodes.class.getFields()) {
            claims.equal("IBV_WR_" + opcode.getName(), opcode.getInt(null));
            claims.equal("IBV_QP_EX_WITH_" + opcode.getName(), Opcodes.Sets.toSendOpsFlags(1 << opcode.getInt(null)));
        }
        return claims;
    }

    /** {@code ibv_create_qp} is handed the extended struct. */
    static Claims initAttributesArePrefixOfExtended() {
        String basic = "struct ibv_qp_init_attr";
        String extended = "struct ibv_qp_init_attr_ex";
        Claims claims = new Claims();
        for (MemoryLayout member : ibv_qp_init_attr.layout().memberLayouts()) {
            member.name()
                    .ifPresent(
                            field -> claims.holds(Claims.offset(basic, field) + " == " + Claims.offset(extended, field))
                                    .sameType(Claims.typeOf(basic, field), Claims.typeOf(extended, field)));
        }
        return claims;
    }

    static Claims platform(Platform platform) {
        return new Claims()
                .equal("sizeof(pthread_mutex_t)", platform.pastMutex(pthread_mutex_t.sizeof()))
                .equal(Claims.offset("struct epoll_event", "data"), platform.epollDataOffset())
                .equal("SYS_membarrier", platform.membarrierNumber())
                .holds("__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__")
                .equal("sizeof(void *)", Long.BYTES);
    }
}
