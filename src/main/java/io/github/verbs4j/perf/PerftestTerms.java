package io.github.verbs4j.perf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.verbs.Mtu;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the first four swaps with a perftest peer settle. */
record PerftestTerms(int page, int cacheLine, Mtu mtu) {
    /** Later versions exchange a C struct of their settings with a peer that claims 6.28 or more. */
    private static final String VERSION = "6.06";

    private static final int VERSION_BYTES = 16;
    private static final double OLDEST_VERSION = 5.70;
    private static final Pattern VERSION_FORMAT = Pattern.compile("(\\d+\\.\\d+)[ -~]*\\x00.*", Pattern.DOTALL);
    private static final int PAGE = 4096;
    private static final int CACHE_LINE = 64;
    // These bound what a peer can make this side allocate. They are above those of any processor that Linux runs on.
    private static final int MAX_PAGE = 256 << 10;
    private static final int MAX_CACHE_LINE = 1024;
    static final String BOTH_OR_NEITHER = "; if it is verbs4j, give --perftest to both sides or to neither";

    /** In the order of their codes, from 1. */
    private static final List<Mtu> MTUS = List.of(Mtu.MTU_256, Mtu.MTU_512, Mtu.MTU_1024, Mtu.MTU_2048, Mtu.MTU_4096);

    static PerftestTerms negotiate(PerftestLink link, Mtu offer) throws InterruptedException {
        swapVersions(link);
        return new PerftestTerms(
                swapSizes(link, "page", PAGE, MAX_PAGE),
                swapSizes(link, "cache line", CACHE_LINE, MAX_CACHE_LINE),
                swapMtus(link, offer));
    }

    private static void swapVersions(PerftestLink link) throws InterruptedException {
        byte[] theirs;
        try {
            theirs = link.swap(Arrays.copyOf(VERSION.getBytes(US_ASCII), VERSION_BYTES));
        } catch (PerfException e) {
            throw new PerfException(e.getMessage() + ". It gave no version" + BOTH_OR_NEITHER, e);
        }
        Matcher version = VERSION_FORMAT.matcher(new String(theirs, ISO_8859_1));
        if (!version.matches()) {
            throw new PerfException(
                    link + " is not perftest: it gave " + quoted(theirs) + " as its version" + BOTH_OR_NEITHER);
        }
        if (Double.parseDouble(version.group(1)) < OLDEST_VERSION) {
            throw new PerfException(
                    link + " is perftest " + version.group(1) + ", but must be 5.70 or later; upgrade it");
        }
    }

    /** The greater size applies. */
    private static int swapSizes(PerftestLink link, String name, int ours, int max) throws InterruptedException {
        int theirs = link.swapInt(ours);
        int size = Math.max(ours, theirs);
        if (theirs < 0 || size > max || Integer.bitCount(size) != 1) {
            throw new PerfException(
                    link + " has a " + name + " of " + theirs + " bytes, but it must be a power of two up to " + max);
        }
        return size;
    }

    /** The lesser MTU applies. */
    private static Mtu swapMtus(PerftestLink link, Mtu offer) throws InterruptedException {
        int ours = Math.max(0, MTUS.indexOf(offer));
        byte[] answer = link.swap(new byte[] {(byte) ('1' + ours), 0});
        int theirs = answer[0] - '1';
        if (theirs < 0 || theirs >= MTUS.size() || answer[1] != 0) {
            throw new PerfException(
                    link + " gave " + quoted(answer) + " as its MTU code, which must be from 1 to " + MTUS.size());
        }
        return MTUS.get(Math.min(ours, theirs));
    }

    private static String quoted(byte[] bytes) {
        return "\"" + ControlChannel.printable(ByteBuffer.wrap(bytes)) + "\"";
    }
}
