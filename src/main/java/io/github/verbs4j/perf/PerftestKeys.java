package io.github.verbs4j.perf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.verbs.Endpoint;
import io.github.verbs4j.verbs.Gid;
import io.github.verbs4j.verbs.Mtu;
import io.github.verbs4j.verbs.PortAttributes;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The record in which perftest describes a queue pair and its buffer, and which is also its only barrier. It is
 * hexadecimal text with a NUL at the end, in a short form or in a long one that has a GID.
 */
record PerftestKeys(int lid, int reads, int number, int psn, int key, long address, Optional<Gid> gid) {
    static final int SHORT_BYTES = 59;
    static final int LONG_BYTES = 108;
    /** The Q_Key of every datagram queue pair. */
    static final int QKEY = 0x11111111;

    private static final int MAX_READS = 255;
    private static final HexFormat GID_FORMAT = HexFormat.of().withSuffix(":");
    // The last field is the number of an XRC shared receive queue. Only the long form has a colon after it.
    private static final Pattern FORMAT =
            Pattern.compile("(H{4}):(H{4}):(H{6}):(H{6}):(H{8}):(H{16}):(?:H{8}|((?:H{2}:){16})H{8}:)\\x00"
                    .replace("H", "\\p{XDigit}"));

    /** Nothing says which form is coming, so both sides must choose alike. */
    static boolean needGid(Perf perf, PortAttributes port) {
        return port.requiresGid() || port.lid() == 0 || perf.gidIndex().isPresent();
    }

    static PerftestKeys parse(byte[] bytes) {
        Matcher fields = FORMAT.matcher(new String(bytes, ISO_8859_1));
        if (!fields.matches()) {
            throw new IllegalArgumentException(
                    "\"" + ControlChannel.printable(ByteBuffer.wrap(bytes)) + "\" does not describe a queue pair");
        }
        return new PerftestKeys(
                HexFormat.fromHexDigits(fields.group(1)),
                HexFormat.fromHexDigits(fields.group(2)),
                HexFormat.fromHexDigits(fields.group(3)),
                HexFormat.fromHexDigits(fields.group(4)),
                HexFormat.fromHexDigits(fields.group(5)),
                HexFormat.fromHexDigitsToLong(fields.group(6)),
                Optional.ofNullable(fields.group(7)).map(GID_FORMAT::parseHex).map(Gid::fromBytes));
    }

    byte[] toBytes() {
        String end = gid.map(each -> GID_FORMAT.formatHex(each.toBytes()) + "00000000:")
                .orElse("00000000");
        return "%04x:%04x:%06x:%06x:%08x:%016x:%s\0"
                .formatted(lid, reads, number, psn, key, address, end)
                .getBytes(US_ASCII);
    }

    Endpoint toEndpoint(Mtu mtu) {
        Endpoint.Builder endpoint = Endpoint.builder(number)
                .lid(lid)
                .psn(psn)
                .qkey(QKEY)
                .mtu(mtu)
                .responderResources(Math.min(reads, MAX_READS));
        gid.ifPresent(endpoint::gid);
        return endpoint.build();
    }
}
