package io.github.verbs4j.bench;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class Mlx5ReportTest {
    @Test
    void theTablesAndTheChartHaveWhatWasMeasuredAndNothingElse() {
        Figures figures = new Figures();
        figures.add("write1_c_ns", 50);
        figures.add("write1_classic_ns", 60);
        figures.add("write1_classic_vs_c", 1.2);
        figures.add("write1_classic_bytes", 0);
        figures.add("write1_classic_bytes_c1", 0);
        figures.add("ud8_classic_bytes_c1", 24);
        Mlx5Report report = new Mlx5Report(figures);
        assertThat(report.hasChart()).isFalse();

        figures.add("write32_c_ns", 30);
        assertThat(report.tables()).isEqualTo("""

                | Case | C | verbs4j, classic |
                |---|---|---|
                | RC write | 50.0 | 60.0 (1.20) |
                | RC write, lists of 32 | 30.0 |  |

                | Most bytes allocated per operation | With C2 | With C1 alone |
                |---|---|---|
                | verbs4j, classic | 0 | 24.00 in ud8 |
                """);
        assertThat(report.hasChart()).isTrue();
        assertThat(report.chart())
                .contains("modelled card", "verbs4j, classic", ">60.0<", "Lists of 32")
                .doesNotContain("direct");
    }

    @Test
    void idiomAllocationIsReportedInSeparateTable() {
        Figures figures = new Figures();
        figures.add("shared1_direct_bytes", 0);
        figures.add("shared1_direct_bytes_c1", 0);
        figures.add("idiom1_direct_bytes", 200);
        figures.add("idiom1_direct_bytes_c1", 320);

        assertThat(new Mlx5Report(figures).tables()).isEqualTo("""

                | Most bytes allocated per operation | With C2 | With C1 alone |
                |---|---|---|
                | verbs4j, direct | 0 | 0 |

                | Bytes allocated per write with a new request and `take()` | With C2 | With C1 alone |
                |---|---|---|
                | verbs4j, direct | 200 | 320 |
                """);
    }
}
