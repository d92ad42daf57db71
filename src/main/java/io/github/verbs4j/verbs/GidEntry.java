package io.github.verbs4j.verbs;

/**
 * A used slot of a port's GID table ({@code struct ibv_gid_entry}).
 *
 * @param port the port's number
 * @param index the slot, as {@code sourceGidIndex} takes it
 * @param gid the address
 * @param type the protocol
 * @param interfaceIndex the index of the network interface that has the address, or zero
 */
public record GidEntry(int port, int index, Gid gid, GidType type, int interfaceIndex) {
    @Override
    public String toString() {
        return "GID " + index + ": " + gid + " (" + type + ")";
    }
}
