package io.github.verbs4j.cli.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.TypeConversionException;

class AddressSyntaxTest {
    @ParameterizedTest
    @CsvSource({
        "127.0.0.1, 127.0.0.1, 7174",
        "127.0.0.1:0, 127.0.0.1, 0",
        "0.0.0.0:65535, 0.0.0.0, 65535",
        "::, ::, 7174",
        "::1, ::1, 7174",
        "[::1], ::1, 7174",
        "[::1]:80, ::1, 80",
        "fd00::1:80, fd00::1:80, 7174",
        "[fe80::1%1]:80, fe80::1, 80",
        "::ffff:127.0.0.1, 127.0.0.1, 7174"
    })
    void readsLiterals(String text, String address, int port) {
        InetSocketAddress parsed = AddressSyntax.parse(text, 7174);

        assertThat(parsed).isEqualTo(new InetSocketAddress(InetAddress.ofLiteral(address), port));
        assertThat(AddressSyntax.parse(AddressSyntax.format(parsed), 1)).isEqualTo(parsed);
    }

    @Test
    void resolvesNames() {
        InetSocketAddress parsed = AddressSyntax.parse("localhost:9", 7174);

        assertThat(parsed.getAddress().isLoopbackAddress()).isTrue();
        assertThat(parsed.getPort()).isEqualTo(9);
    }

    @ParameterizedTest
    @CsvSource({
        "'', is not HOST",
        ":80, is not HOST",
        "a b, is not HOST",
        "[::1, is not HOST",
        "[::1]80, is not HOST",
        "[], is not HOST",
        "7174, not an IPv4 address",
        "127.1, not an IPv4 address",
        "127.0.0.256, not an IPv4 address",
        "127.0.0.010, not an IPv4 address",
        "[127.0.0.1], not an IPv6 address",
        "127.0.0.1:1:2, not an IPv6 address",
        ":::1, not an IPv6 address",
        "127.0.0.1:, from 0 to 65535",
        "127.0.0.1:-1, from 0 to 65535",
        "127.0.0.1:65536, from 0 to 65535",
        "[::1]:99999999999, from 0 to 65535",
        "[::1]:http, from 0 to 65535"
    })
    void refusesAnythingElse(String text, String reason) {
        assertThatThrownBy(() -> AddressSyntax.parse(text, 7174))
                .isInstanceOf(TypeConversionException.class)
                .hasMessageContaining(reason);
    }

    @ParameterizedTest
    @CsvSource({"::", "::1", "fd00::", "1:0:0:4::8", "1:0:3:4:5:6:7:8", "10::a0:0", "1:2:3:4:5:6:7:0"})
    void ipv6IsWrittenInItsShortForm(String host) {
        assertThat(AddressSyntax.format(AddressSyntax.parse(host, 7))).isEqualTo("[" + host + "]:7");
    }
}
