package io.github.verbs4j.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The table of a RoCE card that a container, two VLANs and the host share. */
class GidChoiceTest {
    private static final List<String> ADDRESSES =
            List.of("fe80::1", "172.17.0.2", "10.1.0.5", "10.2.0.5", "2001:db8:1::5", "2001:db8:2::5");
    private static final List<GidChoice.LocalAddress> LOCAL = List.of(
            local("fe80::1", 64),
            local("10.1.0.5", 96 + 16),
            local("10.2.0.5", 96 + 16),
            local("2001:db8:1::5", 64),
            local("2001:db8:2::5", 64));

    private static GidChoice.LocalAddress local(String address, int prefixBits) {
        return new GidChoice.LocalAddress(gid(address), prefixBits);
    }

    private static Gid gid(String address) {
        return Gid.of(InetAddress.ofLiteral(address));
    }

    private static List<GidEntry> table() {
        List<GidEntry> table = new ArrayList<>();
        for (String address : ADDRESSES) {
            table.add(new GidEntry(1, table.size(), gid(address), GidType.ROCE_V1, 2));
            table.add(new GidEntry(1, table.size(), gid(address), GidType.ROCE_V2, 2));
        }
        return table;
    }

    @ParameterizedTest
    @CsvSource({
        "           , 10.1.0.5",
        "10.2.9.9   , 10.2.0.5",
        "10.1.9.9   , 10.1.0.5",
        "172.17.0.3 , 10.1.0.5",
        "2001:db8:2::9, 2001:db8:2::5",
        "2001:db8:7::9, 2001:db8:1::5",
        "fe80::9    , fe80::1"
    })
    void theSourceIsThisNamespacesAndInThePeersSubnet(@Nullable String peer, String source) {
        GidEntry chosen = GidChoice.choose(table(), peer == null ? null : gid(peer), LOCAL)
                .orElseThrow();
        assertThat(chosen.gid()).isEqualTo(gid(source));
        assertThat(chosen.type()).isEqualTo(GidType.ROCE_V2);
    }

    @Test
    void aPeerOfAnotherFamilyHasNoSource() {
        assertThat(GidChoice.choose(table().subList(0, 2), gid("10.1.0.9"), LOCAL))
                .isEmpty();
    }

    @Test
    void anIpv4PrefixCountsTheBitsOfItsGid() {
        assertThat(GidChoice.localAddresses()).contains(local("127.0.0.1", 96 + 8));
    }
}
