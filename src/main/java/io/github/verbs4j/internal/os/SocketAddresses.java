package io.github.verbs4j.internal.os;

import static io.github.verbs4j.internal.abi.Abi.AF_INET;
import static io.github.verbs4j.internal.abi.Abi.AF_INET6;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.github.verbs4j.internal.abi.sockaddr;
import io.github.verbs4j.internal.abi.sockaddr_in;
import io.github.verbs4j.internal.abi.sockaddr_in6;
import io.github.verbs4j.internal.abi.sockaddr_storage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.jspecify.annotations.Nullable;

/** Converts between {@link InetSocketAddress} and {@code struct sockaddr}. */
public final class SocketAddresses {
    private SocketAddresses() {}

    public static MemorySegment allocate(Arena arena, InetSocketAddress address) {
        MemorySegment storage = sockaddr_storage.allocate(arena);
        write(storage, address);
        return storage;
    }

    public static void write(MemorySegment storage, InetSocketAddress address) {
        MemorySegment bytes = MemorySegment.ofArray(address.getAddress().getAddress());
        short port = Short.reverseBytes((short) address.getPort());
        if (address.getAddress() instanceof Inet6Address v6) {
            sockaddr_in6.sin6_family(storage, (short) AF_INET6());
            sockaddr_in6.sin6_port(storage, port);
            sockaddr_in6.sin6_addr(storage).copyFrom(bytes);
            sockaddr_in6.sin6_scope_id(storage, v6.getScopeId());
        } else {
            sockaddr_in.sin_family(storage, (short) AF_INET());
            sockaddr_in.sin_port(storage, port);
            sockaddr_in.sin_addr(storage).copyFrom(bytes);
        }
    }

    /** Null for an address that is unset or not IP. */
    public static @Nullable InetSocketAddress read(MemorySegment storage) {
        int family = sockaddr.sa_family(storage);
        try {
            if (family == AF_INET()) {
                return withPort(
                        InetAddress.getByAddress(sockaddr_in.sin_addr(storage).toArray(JAVA_BYTE)),
                        sockaddr_in.sin_port(storage));
            }
            if (family == AF_INET6()) {
                byte[] bytes = sockaddr_in6.sin6_addr(storage).toArray(JAVA_BYTE);
                int scope = sockaddr_in6.sin6_scope_id(storage);
                return withPort(
                        scope == 0 ? InetAddress.getByAddress(bytes) : Inet6Address.getByAddress(null, bytes, scope),
                        sockaddr_in6.sin6_port(storage));
            }
            return null;
        } catch (UnknownHostException wrongLength) {
            throw new AssertionError(wrongLength);
        }
    }

    private static InetSocketAddress withPort(InetAddress address, short bigEndianPort) {
        return new InetSocketAddress(address, Short.toUnsignedInt(Short.reverseBytes(bigEndianPort)));
    }
}
