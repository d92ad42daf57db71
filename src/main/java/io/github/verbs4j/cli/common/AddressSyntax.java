package io.github.verbs4j.cli.common;

import io.github.verbs4j.internal.util.IpAddresses;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Comparator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.TypeConversionException;

/** Reads and writes {@code HOST}, {@code HOST:PORT}, {@code [IPV6]}, {@code [IPV6]:PORT} and bare IPv6. */
public final class AddressSyntax {
    private static final Pattern BRACKETED = Pattern.compile("\\[([^\\[\\]]+)](?::([^:]*))?");
    private static final Pattern NAMED = Pattern.compile("(\\w[\\w.-]*)(?::([^:]*))?");
    private static final Pattern BARE_IPV6 = Pattern.compile("[^\\[\\]:]*:[^\\[\\]:]*:[^\\[\\]]*");
    private static final Pattern NUMERIC = Pattern.compile("[\\d.]+");
    private static final String OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    private static final Pattern DOTTED_QUAD = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");
    private static final Pattern ZERO_GROUPS = Pattern.compile("((?<=\\[)|:)0(:0\\b)+:?");
    private static final int MAX_PORT = 0xFFFF;

    private AddressSyntax() {}

    public static InetSocketAddress parse(String text, int defaultPort) {
        Matcher bracketed = BRACKETED.matcher(text);
        if (bracketed.matches()) {
            return new InetSocketAddress(ipv6(bracketed.group(1)), port(bracketed.group(2), defaultPort));
        }
        Matcher named = NAMED.matcher(text);
        if (named.matches()) {
            int port = port(named.group(2), defaultPort);
            return new InetSocketAddress(host(named.group(1)), port);
        }
        if (BARE_IPV6.matcher(text).matches()) {
            return new InetSocketAddress(ipv6(text), defaultPort);
        }
        throw new TypeConversionException("\"" + text + "\" is not HOST, HOST:PORT, IPV6 or [IPV6]:PORT");
    }

    /** Writes the longest run of zero groups in an IPv6 address as {@code ::}, which the JDK does not. */
    public static String format(InetSocketAddress address) {
        String text = IpAddresses.format(address);
        return ZERO_GROUPS
                .matcher(text)
                .results()
                .max(Comparator.comparingInt(run -> run.group().replace(":", "").length()))
                .map(run -> text.substring(0, run.start()) + "::" + text.substring(run.end()))
                .orElse(text);
    }

    private static InetAddress ipv6(String literal) {
        try {
            return Inet6Address.ofLiteral(literal);
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException("\"" + literal + "\" is not an IPv6 address"
                    + (literal.contains("%") ? " with an interface of this machine" : ""));
        }
    }

    @SuppressWarnings("AddressSelection") // As rping does, take the resolver's first choice.
    private static InetAddress host(String name) {
        // The JDK would take a lone port number, 7174, for the address 0.0.28.6.
        if (NUMERIC.matcher(name).matches() && !DOTTED_QUAD.matcher(name).matches()) {
            throw new TypeConversionException("\"" + name + "\" is not an IPv4 address");
        }
        try {
            return InetAddress.getByName(name);
        } catch (UnknownHostException e) {
            throw new TypeConversionException("the host \"" + name + "\" is unknown");
        }
    }

    private static int port(@Nullable String digits, int defaultPort) {
        if (digits == null) {
            return defaultPort;
        }
        if (!digits.matches("\\d{1,5}") || Integer.parseInt(digits) > MAX_PORT) {
            throw new TypeConversionException("the port is \"" + digits + "\", but must be from 0 to " + MAX_PORT);
        }
        return Integer.parseInt(digits);
    }
}
