package io.github.verbs4j.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Remote regions and endpoints, to and from segments and buffers. */
class WireFormatTest {
    private static final RemoteRegion REGION = new RemoteRegion(0x0102030405060708L, 0x1112, 0x21222324);
    private static final Endpoint ENDPOINT = Endpoint.builder(0x010203)
            .psn(0x040506)
            .qkey(0x0708090A)
            .lid(0x0B0C)
            .gid(new Gid(0x1112131415161718L, 0x2122232425262728L))
            .mtu(Mtu.MTU_4096)
            .responderResources(16)
            .build();

    /** A value, its bytes in format 1, and its methods. */
    record Sample(
            Object value,
            String hex,
            Function<ByteBuffer, Object> readBuffer,
            BiFunction<MemorySegment, Long, Object> readSegment,
            Consumer<ByteBuffer> writeBuffer,
            ObjLongConsumer<MemorySegment> writeSegment) {
        byte[] bytes() {
            return HexFormat.of().parseHex(hex.replace(" ", ""));
        }

        int size() {
            return bytes().length;
        }
    }

    static List<Sample> samples() {
        return List.of(
                new Sample(
                        REGION,
                        "5201 0102030405060708 0000000000001112 21222324",
                        RemoteRegion::readFrom,
                        RemoteRegion::readFrom,
                        REGION::writeTo,
                        REGION::writeTo),
                new Sample(
                        ENDPOINT,
                        "4501 00010203 00040506 0708090a 0b0c 11121314151617182122232425262728 05 10",
                        Endpoint::readFrom,
                        Endpoint::readFrom,
                        ENDPOINT::writeTo,
                        ENDPOINT::writeTo));
    }

    private static byte[] padded(Sample sample) {
        return ByteBuffer.allocate(64).put(3, sample.bytes()).array();
    }

    @ParameterizedTest
    @MethodSource("samples")
    void everyKindOfBufferHoldsFormatOneInEitherByteOrder(Sample sample) {
        for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
            for (ByteBuffer buffer : List.of(
                    ByteBuffer.allocate(64),
                    ByteBuffer.allocateDirect(64),
                    ByteBuffer.allocate(99).slice(5, 64),
                    Arena.ofAuto().allocate(64).asByteBuffer())) {
                sample.writeBuffer.accept(buffer.order(order).position(3));
                assertThat(buffer.position()).isEqualTo(3 + sample.size());
                assertThat(buffer.order()).isEqualTo(order);
                assertThat(buffer.slice(0, 64)).isEqualTo(ByteBuffer.wrap(padded(sample)));

                ByteBuffer source = buffer.flip().position(3).asReadOnlyBuffer().order(order);
                assertThat(sample.readBuffer.apply(source)).isEqualTo(sample.value);
                assertThat(source.hasRemaining()).isFalse();
            }
        }
    }

    @ParameterizedTest
    @MethodSource("samples")
    void everyKindOfSegmentHoldsFormatOneAtAnOddOffset(Sample sample) {
        for (MemorySegment segment : List.of(
                MemorySegment.ofArray(new byte[64]),
                MemorySegment.ofArray(new long[8]),
                Arena.ofAuto().allocate(64))) {
            sample.writeSegment.accept(segment, 3);
            assertThat(segment.toArray(JAVA_BYTE)).isEqualTo(padded(sample));
            assertThat(sample.readSegment.apply(segment.asReadOnly(), 3L)).isEqualTo(sample.value);
        }
    }

    @ParameterizedTest
    @MethodSource("samples")
    void aFailedWriteChangesNothing(Sample sample) {
        ByteBuffer tight = ByteBuffer.allocate(64).position(3).limit(2 + sample.size());
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sample.writeBuffer.accept(tight))
                .withMessageContaining("takes %d bytes, but only %d", sample.size(), sample.size() - 1);
        assertThat(tight.position()).isEqualTo(3);

        ByteBuffer readOnly = ByteBuffer.wrap(tight.array()).asReadOnlyBuffer();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sample.writeBuffer.accept(readOnly))
                .withMessageContaining("read-only");
        assertThat(readOnly.position()).isZero();

        MemorySegment segment = MemorySegment.ofArray(tight.array());
        for (long offset : new long[] {-1, 65, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE}) {
            String message = "offset is " + offset + ", but must be from 0 to 64";
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sample.writeSegment.accept(segment, offset))
                    .withMessage(message);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sample.readSegment.apply(segment, offset))
                    .withMessage(message);
        }
        assertThat(tight.array()).containsOnly(0);
    }

    @ParameterizedTest
    @MethodSource("samples")
    void aShortBufferIsRefusedWithItsPositionUnchanged(Sample sample) {
        for (int length = 0; length < sample.size(); length++) {
            ByteBuffer buffer = ByteBuffer.wrap(padded(sample), 3, length);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> sample.readBuffer.apply(buffer))
                    .withMessageContaining("takes %d bytes, but only %d", sample.size(), length);
            assertThat(buffer.position()).isEqualTo(3);
        }
    }

    @ParameterizedTest
    @MethodSource("samples")
    void anyChangedByteIsReadFaithfullyOrRefusedWithThePositionUnchanged(Sample sample) {
        int refused = 0;
        for (int index = 0; index < sample.size(); index++) {
            for (int value = 0; value < 256; value++) {
                ByteBuffer buffer = ByteBuffer.wrap(sample.bytes()).put(index, (byte) value);
                try {
                    Object read = sample.readBuffer.apply(buffer);
                    assertThat(read instanceof Endpoint endpoint ? endpoint.toBytes() : ((RemoteRegion) read).toBytes())
                            .isEqualTo(buffer.array());
                } catch (IllegalArgumentException e) {
                    assertThat(buffer.position()).isZero();
                    refused++;
                }
            }
        }
        // The kind and the version; then two 24-bit numbers and the MTU, or the sign of the length.
        assertThat(refused).isEqualTo(2 * 255 + (sample.value instanceof Endpoint ? 2 * 255 + 251 : 128));
    }

    @Test
    void anUnknownMtuIsNamed() {
        ByteBuffer buffer = ByteBuffer.wrap(ENDPOINT.toBytes()).put(Endpoint.BYTES - 2, (byte) 200);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Endpoint.readFrom(buffer))
                .withMessage("the mtu code is 200, but must be from 1 to 5");
    }

    @Test
    void fieldsAreDecodedFromACopyThatAPeerCannotChange() {
        MemorySegment source = MemorySegment.ofArray(REGION.toBytes());
        ByteBuffer fields = new WireFormat("a remote region", 'R', RemoteRegion.BYTES).open(source, 0);
        source.fill((byte) -1);
        assertThat(fields.getLong()).isEqualTo(REGION.address());
    }

    @ParameterizedTest
    @MethodSource("samples")
    void freedMemoryIsRefused(Sample sample) {
        MemorySegment segment;
        try (Arena arena = Arena.ofConfined()) {
            segment = arena.allocate(64);
        }
        assertThatIllegalStateException().isThrownBy(() -> sample.writeSegment.accept(segment, 0));
        assertThatIllegalStateException().isThrownBy(() -> sample.readSegment.apply(segment, 0L));
    }
}
