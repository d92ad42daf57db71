package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_ACTIVE;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_ACTIVE_DEFER;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_ARMED;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_DOWN;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_INIT;
import static io.github.verbs4j.internal.abi.Abi.IBV_PORT_NOP;

/** The logical state of a port ({@code enum ibv_port_state}). */
public enum PortState {
    /** Reserved; a port never rests in it. */
    NOP(IBV_PORT_NOP()),
    /** No link. */
    DOWN(IBV_PORT_DOWN()),
    /** The link is up, but no subnet manager has configured it. */
    INIT(IBV_PORT_INIT()),
    /** Configured, and waiting to be made active. */
    ARMED(IBV_PORT_ARMED()),
    /** Carrying traffic. */
    ACTIVE(IBV_PORT_ACTIVE()),
    /** Active, and recovering from a link error. */
    ACTIVE_DEFER(IBV_PORT_ACTIVE_DEFER()),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1);

    final int code;

    PortState(int code) {
        this.code = code;
    }

    static PortState of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }
}
