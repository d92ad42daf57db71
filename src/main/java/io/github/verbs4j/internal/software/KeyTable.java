package io.github.verbs4j.internal.software;

import org.jspecify.annotations.Nullable;

/**
 * Finds the region or window that a key names. All 32 bits of a key are random. Only the top 24 choose its slot,
 * because binding a window again changes the low byte ({@code ibv_inc_rkey}).
 */
final class KeyTable {
    private static @Nullable SoftObject[] owners = new SoftObject[256];
    private static int[] keys = new int[owners.length];
    private static int count;

    private KeyTable() {}

    static int issue(SoftObject owner) {
        if (2 * count >= owners.length) {
            grow();
        }
        int key;
        do {
            key = Entropy.nextInt();
        } while (key >>> Byte.SIZE == 0 || owners[slot(key)] != null);
        owners[slot(key)] = owner;
        keys[slot(key)] = key;
        count++;
        return key;
    }

    /** A repeated call leaves alone whatever has the slot by then. */
    static void withdraw(int key, SoftObject owner) {
        if (owner.equals(owners[slot(key)])) {
            owners[slot(key)] = null;
            count--;
        }
    }

    /** The object in this key's slot. The caller must still compare the whole key. */
    static @Nullable SoftObject candidate(int key) {
        return owners[slot(key)];
    }

    private static int slot(int key) {
        return (key >>> Byte.SIZE) & (owners.length - 1);
    }

    /** Doubling adds a bit to each slot number, so no keys collide. The limit on objects keeps it to 24 bits. */
    private static void grow() {
        @Nullable SoftObject[] oldOwners = owners;
        int[] oldKeys = keys;
        int[] newKeys = new int[2 * oldKeys.length];
        owners = new SoftObject[newKeys.length];
        keys = newKeys;
        for (int i = 0; i < oldOwners.length; i++) {
            if (oldOwners[i] != null) {
                owners[slot(oldKeys[i])] = oldOwners[i];
                keys[slot(oldKeys[i])] = oldKeys[i];
            }
        }
    }
}
