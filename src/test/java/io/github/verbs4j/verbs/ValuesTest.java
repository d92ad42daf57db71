package io.github.verbs4j.verbs;

import static io.github.verbs4j.verbs.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Value types and their stored formats, which every later version must read. */
class ValuesTest {
    private static final String REGION_FORMAT_1 = "5201" + "00007f0000001000" + "0000000100000000" + "89abcdef";
    private static final String ENDPOINT_FORMAT_1 =
            "4501" + "00000011" + "00abcdef" + "01234567" + "c001" + "00000000000000000000ffffc0000201" + "03" + "80";

    @Test
    void formatOneOfARemoteRegionIsReadAndWritten() {
        RemoteRegion region = new RemoteRegion(0x7f0000001000L, 1L << 32, 0x89abcdef);
        assertThat(HexFormat.of().formatHex(region.toBytes()))
                .isEqualTo(REGION_FORMAT_1)
                .hasSize(2 * RemoteRegion.BYTES);
        assertThat(RemoteRegion.fromBytes(HexFormat.of().parseHex("ff" + REGION_FORMAT_1 + "0000"), 1))
                .isEqualTo(region);
    }

    @Test
    void formatOneOfAnEndpointIsReadAndWritten() {
        Endpoint endpoint = Endpoint.builder(17)
                .psn(0xabcdef)
                .lid(0xc001)
                .gid(Gid.parse("192.0.2.1"))
                .responderResources(128)
                .build();
        assertThat(HexFormat.of().formatHex(endpoint.toBytes()))
                .isEqualTo(ENDPOINT_FORMAT_1)
                .hasSize(2 * Endpoint.BYTES);
        assertThat(Endpoint.fromBytes(HexFormat.of().parseHex(ENDPOINT_FORMAT_1)))
                .isEqualTo(endpoint);
    }

    @Test
    void wrongBytesAreNamed() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RemoteRegion.fromBytes(new byte[5]))
                .withMessageContainingAll("22 bytes", "only 5");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RemoteRegion.fromBytes(new byte[56]))
                .withMessageContaining("not a remote region");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> RemoteRegion.fromBytes(HexFormat.of().parseHex("5209" + REGION_FORMAT_1.substring(4))))
                .withMessageContainingAll("format 9", "upgrade");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new RemoteRegion(-8, 9, 0))
                .withMessageContaining("address space");
    }

    @Test
    void aPeersDamagedBytesGiveTheSameValueBackOrAnArgumentError() {
        Random random = new Random(20261225);
        int refused = 0;
        for (int round = 0; round < 5000; round++) {
            boolean region = round % 2 == 0;
            byte[] bytes = HexFormat.of().parseHex(region ? REGION_FORMAT_1 : ENDPOINT_FORMAT_1);
            for (int i = 0; i < 3; i++) {
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            }
            try {
                assertThat(
                                region
                                        ? RemoteRegion.fromBytes(bytes).toBytes()
                                        : Endpoint.fromBytes(bytes).toBytes())
                        .isEqualTo(bytes);
            } catch (IllegalArgumentException expected) {
                refused++;
            }
        }
        assertThat(refused).isBetween(1, 4999);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "::",
                "::1",
                "1::",
                "fe80::200:ff:fe00:1",
                "::ffff:192.0.2.1",
                "1:0:2:0:0:3:0:4",
                "1:2:3:4:5:6:7:8",
                "ff0e::ffff:e000:1"
            })
    void gidsPrintAsTheyParse(String text) {
        Gid gid = Gid.parse(text);
        assertThat(gid).hasToString(text.replace(":0:0:", "::")).isEqualTo(Gid.fromBytes(gid.toBytes()));
    }

    @Test
    void theGidOfChoiceIsRoutableAndOfThePeersFamily() {
        List<GidEntry> table = new ArrayList<>();
        for (String address : List.of("fe80::1", "169.254.0.9", "fd00::1", "192.0.2.1")) {
            for (GidType type : List.of(GidType.ROCE_V1, GidType.ROCE_V2)) {
                table.add(new GidEntry(1, table.size(), Gid.parse(address), type, 0));
            }
        }
        assertThat(GidChoice.choose(table, null)).contains(table.get(7));
        assertThat(GidChoice.choose(table, Gid.parse("fd00::2"))).contains(table.get(5));
        assertThat(GidChoice.choose(table, Gid.parse("fe80::2"))).contains(table.get(1));
        assertThat(GidChoice.choose(table.subList(0, 2), Gid.parse("192.0.2.2")))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "0,1,10",
        "10,1,10",
        "11,2,20",
        "30,3,30",
        "640,12,640",
        "700,13,960",
        "491520,31,491520",
        "491521,0,655360"
    })
    void rnrTimersRoundUp(long askedMicros, int code, long micros) {
        QueuePairAttributes attributes = QueuePairAttributes.builder()
                .minRnrTimer(Duration.ofNanos(1000 * askedMicros))
                .build();
        assertThat(attributes.minRnrTimerCode()).isEqualTo(code);
        assertThat(attributes.minRnrTimer()).isEqualTo(Duration.ofNanos(1000 * micros));
    }

    @Test
    void buildersCheckEachValueAtOnce() {
        assertThat(QueuePairAttributes.builder()
                        .ackTimeout(Duration.ofMillis(60))
                        .build())
                .hasToString("QueuePairAttributes[ackTimeout PT0.067108864S]");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairAttributes.builder().minRnrTimer(Duration.ofSeconds(1)))
                .withMessageContainingAll("PT1S", "PT0.65536S");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairAttributes.builder().sendPsn(1 << 24))
                .withMessageContaining("16777215");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairAttributes.builder().access(LOCAL_WRITE))
                .withMessageContaining("regions only");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> AddressVector.builder().serviceLevel(16))
                .withMessage("serviceLevel is 16, but must be from 0 to 15");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> QueuePairSpec.datagram().extended(Operation.READ))
                .withMessageContainingAll("UD", "READ");
        assertThatIllegalStateException()
                .isThrownBy(() -> QueuePairSpec.reliable().build())
                .withMessageContaining("completionQueue()");
        assertThatExceptionOfType(NoSuchElementException.class)
                .isThrownBy(() -> QueuePairAttributes.builder().build().qkey())
                .withMessageContaining("qkey");
    }
}
