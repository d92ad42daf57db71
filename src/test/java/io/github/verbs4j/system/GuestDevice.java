package io.github.verbs4j.system;

import static io.github.verbs4j.testing.Capability.DISPOSABLE_VM;
import static io.github.verbs4j.testing.Capability.IWARP;

import io.github.verbs4j.testing.ChildProcess;

/** A second RDMA device of the guest's own kind, on an interface of the same name. Closing it deletes both. */
final class GuestDevice implements AutoCloseable {
    private final String name;

    /** The interface gets the address, on a network of 256. */
    GuestDevice(String name, String address) {
        DISPOSABLE_VM.assume();
        this.name = name;
        ChildProcess.run("sh", "-ec", """
                ip link add $0 type veth peer name $0-far
                ip address add $1/24 dev $0
                ip link set $0-far up
                ip link set $0 up
                rdma link add $0 type $2 netdev $0
                """, name, address, IWARP.isPresent() ? "siw" : "rxe");
    }

    @Override
    public void close() {
        ChildProcess.run("ip", "link", "delete", name);
    }
}
