package io.github.verbs4j.cli.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.TypeConversionException;

class SizeSyntaxTest {
    @ParameterizedTest
    @CsvSource({
        "0, 0",
        "4096, 4096",
        "64B, 64",
        "4k, 4096",
        "4K, 4096",
        "4KiB, 4096",
        "4kib, 4096",
        "1M, 1048576",
        "3GiB, 3221225472",
        "1T, 1099511627776",
        "9223372036854775807, 9223372036854775807"
    })
    void readsSizes(String text, long bytes) {
        assertThat(new SizeSyntax().convert(text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource({
        "'', is not a size",
        "k, is not a size",
        "-1, is not a size",
        "1.5M, is not a size",
        "4 k, is not a size",
        "0x10, is not a size",
        "4kk, is not a size",
        "4iB, is not a size",
        "4kB, write 4KiB",
        "1Mb, write 1MiB",
        "9223372036854775808, is more than",
        "8388608T, is more than"
    })
    void refusesAnythingElse(String text, String reason) {
        assertThatThrownBy(() -> new SizeSyntax().convert(text))
                .isInstanceOf(TypeConversionException.class)
                .hasMessageContaining(reason);
    }
}
