package io.github.verbs4j.cli.common;

import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads a number of bytes such as {@code 4096}, {@code 4k}, {@code 4KiB} or {@code 1M}. Units are powers of 1024. */
public final class SizeSyntax implements ITypeConverter<Long> {
    private static final Pattern SIZE = Pattern.compile("(?i)(\\d+)(?:B|([KMGT])(iB|B)?)?");
    private static final String UNITS = "KMGT";

    @Override
    public Long convert(String text) {
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) {
            throw new TypeConversionException(
                    "\"" + text + "\" is not a size; give a whole number of bytes, such as 4096, 4k, 4KiB or 1M");
        }
        String unit = size.group(2) == null ? "" : size.group(2).toUpperCase(Locale.ROOT);
        if ("B".equalsIgnoreCase(size.group(3))) {
            throw new TypeConversionException("\"" + text + "\" could count in 1000s or 1024s; write " + size.group(1)
                    + unit + "iB, or the number of bytes");
        }
        BigInteger bytes = new BigInteger(size.group(1)).shiftLeft(unit.isEmpty() ? 0 : 10 * (UNITS.indexOf(unit) + 1));
        if (bytes.bitLength() >= Long.SIZE) {
            throw new TypeConversionException("\"" + text + "\" is more than " + Long.MAX_VALUE + " bytes");
        }
        return bytes.longValue();
    }
}
