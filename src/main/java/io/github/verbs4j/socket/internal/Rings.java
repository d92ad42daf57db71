package io.github.verbs4j.socket.internal;

import io.github.verbs4j.internal.os.Errno;
import io.github.verbs4j.verbs.Access;
import io.github.verbs4j.verbs.MemoryRegion;
import io.github.verbs4j.verbs.ProtectionDomain;
import io.github.verbs4j.verbs.VerbsException;

/**
 * The registered memory of one connection. Each region begins with its ring.
 *
 * @param shared what the peer may write: the receive ring, and then the table of grants
 * @param own what it may not: the send ring, and then the messages
 */
record Rings(MemoryRegion shared, int receiveBytes, MemoryRegion own, int sendBytes) {
    private static final int DEFAULT_RECEIVE_BYTES = 512 << 10;
    private static final int DEFAULT_SEND_BYTES = 256 << 10;

    /** The defaults are halved this often at most, to 16 KiB and 8 KiB. */
    private static final int MOST_HALVINGS = 5;

    private static final int CACHE_LINE = 64;

    static Rings allocate(ProtectionDomain domain, StreamOptions options, int messageBytes) {
        for (int halvings = 0; ; halvings++) {
            int receive = size(options.receiveBytes(), DEFAULT_RECEIVE_BYTES >> halvings);
            int send = size(options.sendBytes(), DEFAULT_SEND_BYTES >> halvings);
            try {
                return allocate(domain, receive, send, messageBytes);
            } catch (VerbsException e) {
                if (e.errno() != Errno.ENOMEM.code() && e.errno() != Errno.EPERM.code()) {
                    throw e;
                }
                if (halvings == MOST_HALVINGS || (options.receiveBytes() != 0 && options.sendBytes() != 0)) {
                    throw new DoNotFit(receive, send, e);
                }
            }
        }
    }

    private static int size(int chosen, int otherwise) {
        return chosen == 0 ? otherwise : Math.ceilDiv(chosen, CACHE_LINE) * CACHE_LINE;
    }

    private static Rings allocate(ProtectionDomain domain, int receive, int send, int messageBytes) {
        MemoryRegion shared = domain.allocate(receive + Grant.SLOTS * Grant.BYTES, Access.REMOTE_WRITE);
        try {
            return new Rings(shared, receive, domain.allocate(send + messageBytes, Access.LOCAL_WRITE), send);
        } catch (VerbsException e) {
            shared.close();
            throw e;
        }
    }

    /** The rings cannot be registered for lack of memory. */
    static final class DoNotFit extends RuntimeException {
        private static final long serialVersionUID = 1L;

        DoNotFit(int receive, int send, VerbsException cause) {
            super(
                    "a receive buffer of " + receive + " bytes and a send buffer of " + send + " bytes do not fit ("
                            + cause.getMessage() + "); or give every socket smaller buffers",
                    cause);
        }
    }
}
