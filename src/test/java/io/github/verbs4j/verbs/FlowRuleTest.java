package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.github.verbs4j.internal.abi.ibv_flow_attr;
import io.github.verbs4j.internal.abi.ibv_flow_spec_eth;
import io.github.verbs4j.internal.abi.ibv_flow_spec_ipv4;
import io.github.verbs4j.internal.abi.ibv_flow_spec_ipv6;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.util.HexFormat;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a rule's builder reads and what it refuses. FlowCallsTest compares whole rules with C's. */
class FlowRuleTest {
    @Test
    void anInetAddressMatchesAsItsTextDoes() {
        InetAddress group = InetAddress.ofLiteral("239.1.2.3");
        InetAddress host = InetAddress.ofLiteral("fe80::1%3");

        assertThat(specs(FlowRule.builder().ipv4().destination(group)))
                .isEqualTo(specs(FlowRule.builder().ipv4().destination("239.1.2.3")));
        assertThat(specs(FlowRule.builder().ipv6().source(host)))
                .isEqualTo(specs(FlowRule.builder().ipv6().source("fe80::1")));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> FlowRule.builder().ipv4().source(host))
                .withMessageContaining("not an IPv4 address");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> FlowRule.builder().ipv6().source(group))
                .withMessageContaining("not an IPv6 address");
    }

    @ParameterizedTest
    @CsvSource({
        "01:00:5e:0a:0b:0c, 01005e0a0b0c, ffffffffffff",
        "01-00-5E-0A-0B-0C, 01005e0a0b0c, ffffffffffff",
        "1:0:5e:a:b:c, 01005e0a0b0c, ffffffffffff",
        "0100.5e0a.0b0c, 01005e0a0b0c, ffffffffffff",
        "' 01005E0A0B0C ', 01005e0a0b0c, ffffffffffff",
        "01:00:5e:8a:0b:0c/25, 01005e800000, ffffff800000",
        "33:33:00:00:00:01/01:00:00:00:00:00, 010000000000, 010000000000"
    })
    void macAddressesAreReadAsTheyAreWritten(String text, String value, String mask) {
        String spec = specs(FlowRule.builder().ethernet().destination(text));
        assertThat(field(spec, ibv_flow_spec_eth.val$offset(), 6)).isEqualTo(value);
        assertThat(field(spec, ibv_flow_spec_eth.mask$offset(), 6)).isEqualTo(mask);
    }

    @ParameterizedTest
    @CsvSource({
        "239.1.2.3, ef010203, ffffffff",
        "10.200.2.3/9, 0a800000, ff800000",
        "10.1.2.3/255.255.0.0, 0a010000, ffff0000",
        "010.001.002.003, 0a010203, ffffffff",
        "0.0.0.0/0, 00000000, 00000000"
    })
    void ipv4AddressesAreReadAsTheyAreWritten(String text, String value, String mask) {
        String spec = specs(FlowRule.builder().ipv4().source(text));
        assertThat(field(spec, ibv_flow_spec_ipv4.val$offset(), 4)).isEqualTo(value);
        assertThat(field(spec, ibv_flow_spec_ipv4.mask$offset(), 4)).isEqualTo(mask);
    }

    @ParameterizedTest
    @CsvSource({
        "FF02::1, ff020000000000000000000000000001, ffffffffffffffffffffffffffffffff",
        "[fe80::1%absent0], fe800000000000000000000000000001, ffffffffffffffffffffffffffffffff",
        "fe80::1%3/10, fe800000000000000000000000000000, ffc00000000000000000000000000000",
        "::ffff:1.2.3.4/ffff::ffff, 00000000000000000000000000000304, ffff000000000000000000000000ffff"
    })
    void ipv6AddressesAreReadAsTheyAreWritten(String text, String value, String mask) {
        String spec = specs(FlowRule.builder().ipv6().source(text));
        assertThat(field(spec, ibv_flow_spec_ipv6.val$offset(), 16)).isEqualTo(value);
        assertThat(field(spec, ibv_flow_spec_ipv6.mask$offset(), 16)).isEqualTo(mask);
    }

    @ParameterizedTest
    @CsvSource({
        "239.1.2.3:5000, give the port after tcp() or udp()",
        "10.1/16, is not an IPv4 address",
        "256.0.0.1, is not an IPv4 address",
        "feed.example, is not an IPv4 address",
        "'', is not an IPv4 address",
        "ff02::1, the layer named last",
        "01:00:5e:01:02:03, the layer named last",
        "10.0.0.0/33, 'is 33, but must be from 0 to 32'",
        "10.0.0.0/, neither a prefix length",
        "10.0.0.0/8/8, neither a prefix length"
    })
    void aBadAddressGetsItsCause(String text, String cause) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> FlowRule.builder().ipv4().destination(text))
                .withMessageContainingAll(text, cause);
    }

    @Test
    void numbersHaveTheirRanges() {
        Stream.<Consumer<FlowRule.Builder>>of(
                        rule -> rule.ethernet().vlan(4096),
                        rule -> rule.ethernet().vlan(1, 0x10000),
                        rule -> rule.ethernet().etherType(800),
                        rule -> rule.udp().destinationPort(65536),
                        rule -> rule.tcp().sourcePort(-1),
                        rule -> rule.tag(1 << 24),
                        rule -> rule.priority(-1))
                .forEach(misuse -> assertThatIllegalArgumentException()
                        .isThrownBy(() -> misuse.accept(FlowRule.builder()))
                        .withMessageContaining("but must be from"));
    }

    @Test
    void layersAndFieldsMustComeInOrder() {
        assertRefused("ipv4() cannot follow udp()", rule -> rule.udp().ipv4());
        assertRefused("ethernet() cannot follow ipv6()", rule -> rule.ipv6().ethernet());
        assertRefused("ipv6() cannot follow ipv4()", rule -> rule.ipv4().ipv6());
        assertRefused("udp() cannot follow tcp()", rule -> rule.tcp().udp());
        assertRefused(
                "vlan() is no field of ipv4()", rule -> rule.ethernet().ipv4().vlan(1));
        assertRefused("source() is no field of udp()", rule -> rule.ipv4().udp().source("10.0.0.1"));
        assertRefused("directly after tcp() or udp()", rule -> rule.ipv4().destinationPort(1));
        assertRefused("comes before any layer", rule -> rule.destination("10.0.0.1"));
        assertRefused(
                "make a flow for each", rule -> rule.udp().destinationPort(1).destinationPort(2));
    }

    @Test
    void aRuleThatContradictsItselfIsRefused() {
        assertRefused(
                "0x806 and ipv4", rule -> rule.ethernet().etherType(0x0806).ipv4());
        assertRefused(
                "0x800 and ipv6", rule -> rule.ethernet().etherType(0x0800).ipv6());
        assertRefused("0x806 and udp", rule -> rule.ethernet().etherType(0x0806).udp());
        assertRefused("tag()", rule -> rule.drop(true).tag(1).build());
        assertRefused("passOn()", rule -> rule.drop(true).passOn(true).build());
    }

    @Test
    void aBuiltRuleDoesNotChangeWithItsBuilder() {
        FlowRule.Builder builder = FlowRule.builder().ipv4().destination("239.1.2.3");
        FlowRule first = builder.build();
        String before = specs(first);
        FlowRule second =
                builder.source("10.0.0.0/8").udp().destinationPort(5000).tag(7).build();
        assertThat(specs(first)).isEqualTo(before);
        assertThat(first).hasToString("FlowRule[ipv4 destination 239.1.2.3]");
        assertThat(second)
                .hasToString("FlowRule[ipv4 destination 239.1.2.3 source 10.0.0.0/8 udp destinationPort 5000, tag 7]");
    }

    private static void assertRefused(String cause, Consumer<FlowRule.Builder> misuse) {
        assertThatIllegalStateException()
                .isThrownBy(() -> misuse.accept(FlowRule.builder()))
                .withMessageContaining(cause);
    }

    private static String specs(FlowRule.Builder builder) {
        return specs(builder.build());
    }

    private static String specs(FlowRule rule) {
        try (Arena arena = Arena.ofConfined()) {
            return HexFormat.of()
                    .formatHex(rule.toNative(1, arena)
                            .asSlice(ibv_flow_attr.sizeof())
                            .toArray(JAVA_BYTE));
        }
    }

    private static String field(String hex, long offset, int bytes) {
        return hex.substring(2 * (int) offset, 2 * ((int) offset + bytes));
    }
}
