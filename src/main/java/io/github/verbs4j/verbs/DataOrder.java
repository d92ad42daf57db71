package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES;
import static io.github.verbs4j.internal.abi.Abi.IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY;
import static io.github.verbs4j.internal.abi.Abi.IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG;

import java.util.function.IntUnaryOperator;

/** In what order the bytes of one message land in memory ({@code enum ibv_query_qp_data_in_order_caps}). */
public enum DataOrder {
    /** In any order. */
    NONE,
    /** In order within each aligned block of 128 bytes, so a block's last byte shows that the block has come. */
    ALIGNED_128_BYTES,
    /** In order throughout, so the last byte shows that the message has come. */
    WHOLE_MESSAGE;

    /** The queue pair must be in use. */
    static DataOrder of(QueuePairNode queuePair, int opcode, boolean deviceOnly) {
        IntUnaryOperator query = flags -> queuePair.fabric.verbs.queryQpDataInOrder(queuePair.struct(), opcode, flags);
        // A library answers 0 to a flag that it does not know, so each question falls back on an older one.
        int asked = IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS();
        int caps = deviceOnly ? query.applyAsInt(asked | IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY()) : 0;
        if (caps == 0) {
            caps = query.applyAsInt(asked);
        }
        if ((caps & IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG()) != 0 || (caps == 0 && query.applyAsInt(0) != 0)) {
            return WHOLE_MESSAGE;
        }
        return (caps & IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES()) != 0 ? ALIGNED_128_BYTES : NONE;
    }
}
