package io.github.verbs4j.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlatformTest {
    @ParameterizedTest
    @CsvSource({"amd64, X86_64", "x86_64, X86_64", "aarch64, AARCH64"})
    void linuxIsSupportedOnTwoProcessors(String processor, Platform expected) {
        assertThat(Platform.of("Linux", processor)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "Linux, ppc64le",
        "Linux, riscv64",
        "Linux, i386",
        "Mac OS X, aarch64",
        "Windows 11, amd64",
        "FreeBSD, amd64",
        "'', ''"
    })
    void everythingElseIsRefused(String system, String processor) {
        assertThat(Platform.of(system, processor)).isNull();
    }
}
