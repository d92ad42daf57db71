package io.github.verbs4j.internal.software;

import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;

/** The kernel's random bytes. {@code SecureRandom} would take longer to load than the rest of the device. */
final class Entropy {
    private static final ByteBuffer POOL = ByteBuffer.allocate(1024).position(1024);

    private Entropy() {}

    static synchronized int nextInt() {
        if (!POOL.hasRemaining()) {
            refill(POOL.clear().array());
        }
        return POOL.getInt();
    }

    private static void refill(byte[] pool) {
        try (FileInputStream source = new FileInputStream("/dev/urandom")) {
            if (source.readNBytes(pool, 0, pool.length) == pool.length) {
                return;
            }
        } catch (IOException e) {
            // A bare chroot has no /dev, and a process may be out of descriptors.
        }
        new SecureRandom().nextBytes(pool);
    }
}
