package io.github.verbs4j.internal.software;

import static io.github.verbs4j.internal.abi.Abi.EFADV_DEVICE_ATTR_CAPS_RDMA_READ;
import static io.github.verbs4j.internal.abi.Abi.EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE;
import static io.github.verbs4j.internal.abi.Abi.EFADV_DEVICE_ATTR_CAPS_RNR_RETRY;
import static io.github.verbs4j.internal.abi.Abi.EFADV_QP_DRIVER_TYPE_SRD;
import static io.github.verbs4j.internal.abi.Abi.IBV_QPT_DRIVER;

import io.github.verbs4j.internal.abi.efadv_device_attr;
import io.github.verbs4j.internal.abi.efadv_qp_init_attr;
import io.github.verbs4j.internal.abi.ibv_qp_init_attr_ex;
import io.github.verbs4j.internal.calls.Libefa;
import java.lang.foreign.MemorySegment;

/** libefa's own functions, which give the device its SRD queue pairs. */
final class SoftLibefa implements Libefa {
    @Override
    public void queryDevice(MemorySegment context, MemorySegment attr, int inlen) {
        attr.asSlice(0, inlen).fill((byte) 0);
        efadv_device_attr.max_sq_wr(attr, DeviceState.MAX_DEPTH);
        efadv_device_attr.max_rq_wr(attr, DeviceState.MAX_DEPTH);
        efadv_device_attr.max_sq_sge(attr, (short) DeviceState.MAX_SGES);
        efadv_device_attr.max_rq_sge(attr, (short) DeviceState.MAX_SGES);
        efadv_device_attr.inline_buf_size(attr, (short) DeviceState.MAX_INLINE_BYTES);
        efadv_device_attr.max_rdma_size(attr, (int) SoftwareBackend.MAX_MESSAGE_BYTES);
        efadv_device_attr.device_caps(
                attr,
                EFADV_DEVICE_ATTR_CAPS_RDMA_READ()
                        | EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE()
                        | EFADV_DEVICE_ATTR_CAPS_RNR_RETRY());
    }

    @Override
    public MemorySegment createQpEx(MemorySegment context, MemorySegment attr, MemorySegment efaAttr, int inlen) {
        ErrnoException.unlessValid(ibv_qp_init_attr_ex.qp_type(attr) == IBV_QPT_DRIVER()
                && efadv_qp_init_attr.driver_qp_type(efaAttr) == EFADV_QP_DRIVER_TYPE_SRD()
                && ibv_qp_init_attr_ex.srq(attr).address() == 0);
        return SoftObject.make(() -> SoftQp.createExtended(attr)).struct;
    }
}
