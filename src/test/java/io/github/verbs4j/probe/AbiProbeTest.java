package io.github.verbs4j.probe;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.verbs4j.internal.binding.Layouts;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.DataCall;
import io.github.verbs4j.internal.os.Platform;
import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A C compiler checks what Java believes against the real headers, for every supported processor. */
class AbiProbeTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource
    void typedefsEqualTheRealPrototypes(Platform target) throws Exception {
        assertAccepted(target, PrototypeClaims.typedefs());
    }

    @ParameterizedTest
    @EnumSource
    void descriptorsAgreeWithPrototypesAndSlots(Platform target) throws Exception {
        assertAccepted(target, PrototypeClaims.descriptors(Gcc.of(target), folder, Call::descriptor));
    }

    @ParameterizedTest
    @EnumSource
    void slotsAreWhereTheHeaderPutsThem(Platform target) throws Exception {
        assertAccepted(target, PrototypeClaims.slotOffsets(target));
    }

    @ParameterizedTest
    @EnumSource
    void structsHaveTheRealSizesAndOffsets(Platform target) throws Exception {
        assertAccepted(target, GeneratedClaims.structs(target));
    }

    @ParameterizedTest
    @EnumSource
    void constantsHaveTheRealValues(Platform target) throws Exception {
        assertAccepted(target, GeneratedClaims.constants());
    }

    @ParameterizedTest
    @EnumSource
    void handWrittenNumbersAreRight(Platform target) throws Exception {
        assertAccepted(target, HandWrittenClaims.layouts());
        assertAccepted(target, HandWrittenClaims.opcodes());
        assertAccepted(target, HandWrittenClaims.initAttributesArePrefixOfExtended());
        assertAccepted(target, HandWrittenClaims.platform(target));
    }

    @Test
    void noGeneratedClassEscapesTheProbe() throws IOException {
        List<String> probed = new ArrayList<>(List.of("Abi", "Abi$shared"));
        probed.addAll(GeneratedClaims.types().keySet());
        Stream.of(Call.values()).forEach(call -> probed.add(call.symbol() + "_fn"));
        try (Stream<Path> files = Files.list(Path.of("jextract/generated/io/github/verbs4j/internal/abi"))) {
            assertThat(files.filter(Files::isRegularFile)
                            .map(file -> file.getFileName().toString().replace(".java", "")))
                    .containsExactlyInAnyOrderElementsOf(probed);
        }
    }

    @Test
    void aWrongOffsetIsRefused() throws IOException {
        Claims wrong = new Claims().equal(Claims.offset("struct ibv_wc", "qp_num"), Layouts.WC_SOURCE_QP);
        assertThat(Gcc.newest().complaints(wrong.source(), folder)).contains("static assertion failed", "qp_num");
    }

    @Test
    void anotherProcessorsLayoutsAreRefused() throws Exception {
        Platform other = Platform.current() == Platform.X86_64 ? Platform.AARCH64 : Platform.X86_64;
        assertThat(Gcc.newest().complaints(GeneratedClaims.structs(other).source(), folder))
                .contains(
                        "offsetof(struct ibv_context, abi_compat)",
                        "offsetof(struct ibv_qp_ex, wr_id)",
                        "sizeof(struct epoll_event)")
                .doesNotContain("ibv_send_wr");
    }

    @Test
    void wrongDescriptorsAreRefused() throws IOException {
        Claims wrong = PrototypeClaims.descriptors(Gcc.newest(), folder, call -> {
            FunctionDescriptor right = call.descriptor();
            return switch (call) {
                case IBV_POLL_CQ -> right.appendArgumentLayouts(ValueLayout.JAVA_INT);
                case IBV_WC_READ_SL -> right.changeReturnLayout(ValueLayout.JAVA_INT);
                case IBV_WR_COMPLETE -> right.dropReturnLayout();
                case IBV_DEREG_MR -> DataCall.withRawPointers(call);
                default -> right;
            };
        });
        assertThat(Gcc.newest().complaints(wrong.source(), folder))
                .contains("IBV_POLL_CQ", "IBV_WC_READ_SL ", "IBV_WR_COMPLETE", "IBV_DEREG_MR")
                .doesNotContain(Call.IBV_POST_SEND.name());
    }

    private void assertAccepted(Platform target, Claims claims) throws IOException {
        assertThat(claims.isEmpty()).as("nothing was claimed").isFalse();
        assertThat(Gcc.of(target).complaints(claims.source(), folder)).isEmpty();
    }
}
