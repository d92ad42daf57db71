package io.github.verbs4j.internal.software;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/**
 * A port address is a loopback IPv4 address, held as an int, at which other processes reach one port of this process's
 * device without the connection manager. It can be computed from the port's GID or LID, so no look-up is needed, and no
 * peer can make the device dial anything but loopback.
 */
public final class PortAddress {
    public static final int NONE = 0;

    /** 127.0.0.1, which is outside the ranges below and so always means this process. */
    public static final int LOCALHOST = 0x7F000001;

    /** For tests: even peers in this process are reached over TCP. */
    public static final boolean ALWAYS_DIAL = Boolean.getBoolean("verbs4j.software.alwaysDial");

    /** Ethernet ports are in 127.64.0.0/10. */
    private static final int ETHERNET_NETWORK = 0x7F400000;

    private static final int ETHERNET_HOSTS = 0x003FFFFF;

    /** InfiniBand ports are in 127.63.0.0/16. */
    private static final int INFINIBAND_NETWORK = 0x7F3F0000;

    private static final int FIRST_LID = 0x1000;
    static final int FIRST_MULTICAST_LID = 0xC000;

    private static final int TCP_PORT = 24791;

    /** A link-local GID is these two values, followed by the last three bytes of the port address. */
    private static final long LINK_LOCAL_PREFIX = 0xFE80L << 48;

    private static final long LINK_LOCAL_INTERFACE = 0x0200_00FF_FE00_0000L;
    private static final int LAST_THREE_BYTES = 0xFFFFFF;
    private static final int LOOPBACK_NETWORK = 0x7F000000;

    private PortAddress() {}

    static int randomEthernet() {
        return ETHERNET_NETWORK | (Entropy.nextInt() & ETHERNET_HOSTS);
    }

    static int randomInfiniband() {
        return ofLid(FIRST_LID + Math.floorMod(Entropy.nextInt(), FIRST_MULTICAST_LID - FIRST_LID));
    }

    public static boolean isEthernet(int address) {
        return (address & ~ETHERNET_HOSTS) == ETHERNET_NETWORK;
    }

    static int ofLid(int lid) {
        return lid >= FIRST_LID && lid < FIRST_MULTICAST_LID ? INFINIBAND_NETWORK | (lid & ~Port.LID_MASK) : NONE;
    }

    static int lidOf(int address) {
        return isEthernet(address) ? 0 : address & 0xFFFF;
    }

    static int ofEthernetGid(byte[] gid) {
        long prefix = ByteBuffer.wrap(gid).getLong(0);
        long rest = ByteBuffer.wrap(gid).getLong(Long.BYTES);
        int address = NONE;
        if (prefix == 0 && rest >>> Integer.SIZE == 0xFFFF) {
            address = (int) rest;
        } else if (prefix == LINK_LOCAL_PREFIX && (rest & ~LAST_THREE_BYTES) == LINK_LOCAL_INTERFACE) {
            address = LOOPBACK_NETWORK | ((int) rest & LAST_THREE_BYTES);
        }
        return isEthernet(address) ? address : NONE;
    }

    static byte[] linkLocalGid(int address) {
        return ByteBuffer.allocate(Port.GID_BYTES)
                .putLong(LINK_LOCAL_PREFIX)
                .putLong(LINK_LOCAL_INTERFACE | (address & LAST_THREE_BYTES))
                .array();
    }

    static byte[] ipv4Gid(int address) {
        return Port.mapIpv4(bytes(address), 0);
    }

    public static InetSocketAddress socketAddress(int address) {
        try {
            return new InetSocketAddress(InetAddress.getByAddress(bytes(address)), TCP_PORT);
        } catch (UnknownHostException impossibleWithFourBytes) {
            throw new AssertionError(impossibleWithFourBytes);
        }
    }

    private static byte[] bytes(int address) {
        return ByteBuffer.allocate(Integer.BYTES).putInt(address).array();
    }
}
