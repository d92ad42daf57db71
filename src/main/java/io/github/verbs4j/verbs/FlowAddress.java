package io.github.verbs4j.verbs;

import io.github.verbs4j.internal.util.Require;
import java.net.InetAddress;
import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An address and its mask, as a flow rule matches them, read from the ways in which people write them. */
final class FlowAddress {
    enum Family {
        MAC(6, "a MAC address such as 01:00:5e:01:02:03"),
        IPV4(4, "an IPv4 address such as 239.1.2.3"),
        IPV6(16, "an IPv6 address such as ff02::1");

        private final int bytes;
        private final String example;

        Family(int bytes, String example) {
            this.bytes = bytes;
            this.example = example;
        }
    }

    private static final Pattern MAC_IN_BYTES = Pattern.compile("\\p{XDigit}{1,2}([:-]\\p{XDigit}{1,2}){5}");
    private static final Pattern MAC_IN_WORDS = Pattern.compile("\\p{XDigit}{4}([.-]?\\p{XDigit}{4}){2}");
    /** The JDK also reads fewer parts, and would take 10.1/16 for 10.0.0.1/16. */
    private static final Pattern DOTTED_QUAD = Pattern.compile("\\d{1,3}(\\.\\d{1,3}){3}");

    private static final Pattern WITH_PORT = Pattern.compile("([\\d.]+|\\[.*]):\\d+");

    private final byte[] value;
    private final byte[] mask;

    private FlowAddress(byte[] value, byte[] mask) {
        this.value = value;
        this.mask = mask;
        // mlx5 refuses a value with bits outside its mask.
        for (int i = 0; i < value.length; i++) {
            value[i] &= mask[i];
        }
    }

    /** Reads an address, with a prefix length or a mask after a slash if it has one. It never looks up a name. */
    static FlowAddress parse(String text, Family family) {
        String[] parts = text.strip().split("/", 2);
        byte[] value = bytes(parts[0], family);
        if (value == null) {
            throw new IllegalArgumentException("\"" + text + "\" is not " + family.example
                    + (WITH_PORT.matcher(parts[0]).matches()
                            ? "; give the port after tcp() or udp()"
                            : "; an address belongs to the layer named last: ethernet(), ipv4() or ipv6()"));
        }
        int bits = family.bytes * Byte.SIZE;
        byte[] mask = parts.length == 1
                ? prefix(bits, family)
                : parts[1].matches("\\d{1,3}")
                        ? prefix(
                                Require.range("the prefix length of " + text, Integer.parseInt(parts[1]), 0, bits),
                                family)
                        : bytes(parts[1], family);
        if (mask == null) {
            throw new IllegalArgumentException("the mask of \"" + text + "\" is neither a prefix length from 0 to "
                    + bits + " nor " + family.example);
        }
        return new FlowAddress(value, mask);
    }

    private static byte @Nullable [] bytes(String text, Family family) {
        try {
            return switch (family) {
                case MAC -> mac(text);
                case IPV4 ->
                    DOTTED_QUAD.matcher(text).matches()
                            ? InetAddress.ofLiteral(text).getAddress()
                            : null;
                // A zone names an interface, and is not in the frame.
                case IPV6 ->
                    text.contains(":")
                            ? Gid.parse(text.replaceFirst("%[^]]*", "")).toBytes()
                            : null;
            };
        } catch (IllegalArgumentException malformed) {
            return null;
        }
    }

    private static byte @Nullable [] mac(String text) {
        if (MAC_IN_BYTES.matcher(text).matches()) {
            // BSD's tools leave out a leading zero.
            return HexFormat.ofDelimiter(":").parseHex(text.replace('-', ':').replaceAll("\\b(\\w)\\b", "0$1"));
        }
        return MAC_IN_WORDS.matcher(text).matches() ? HexFormat.of().parseHex(text.replaceAll("[.-]", "")) : null;
    }

    private static byte[] prefix(int bits, Family family) {
        byte[] mask = new byte[family.bytes];
        for (int i = 0; i < mask.length; i++) {
            mask[i] = (byte) (0xFF00 >> Math.clamp(bits - i * Byte.SIZE, 0, Byte.SIZE));
        }
        return mask;
    }

    void writeTo(FlowSpec spec, long field) {
        spec.match(field, value, mask);
    }
}
