package io.github.verbs4j.verbs;

import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_100_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_10_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_112_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_1200_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_120_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_14_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_168_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_200_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_20_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_25_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_28_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_2_5_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_300_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_30_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_400_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_40_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_50_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_56_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_5_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_600_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_60_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_800_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_80_GBPS;
import static io.github.verbs4j.internal.abi.Abi.IBV_RATE_MAX;

/** A cap on the rate of sending to one destination ({@code enum ibv_rate}). */
public enum StaticRate {
    /** The port's own rate. */
    MAXIMUM(IBV_RATE_MAX(), 0, 0),
    /** 2.5 Gb/s. */
    GBPS_2_5(IBV_RATE_2_5_GBPS(), 2_500, 1),
    /** 5 Gb/s. */
    GBPS_5(IBV_RATE_5_GBPS(), 5_000, 2),
    /** 10 Gb/s. */
    GBPS_10(IBV_RATE_10_GBPS(), 10_000, 4),
    /** 14 Gb/s. */
    GBPS_14(IBV_RATE_14_GBPS(), 14_062, 0),
    /** 20 Gb/s. */
    GBPS_20(IBV_RATE_20_GBPS(), 20_000, 8),
    /** 25 Gb/s. */
    GBPS_25(IBV_RATE_25_GBPS(), 25_781, 0),
    /** 28 Gb/s. */
    GBPS_28(IBV_RATE_28_GBPS(), 28_125, 11),
    /** 30 Gb/s. */
    GBPS_30(IBV_RATE_30_GBPS(), 30_000, 12),
    /** 40 Gb/s. */
    GBPS_40(IBV_RATE_40_GBPS(), 40_000, 16),
    /** 50 Gb/s. */
    GBPS_50(IBV_RATE_50_GBPS(), 53_125, 20),
    /** 56 Gb/s. */
    GBPS_56(IBV_RATE_56_GBPS(), 56_250, 0),
    /** 60 Gb/s. */
    GBPS_60(IBV_RATE_60_GBPS(), 60_000, 24),
    /** 80 Gb/s. */
    GBPS_80(IBV_RATE_80_GBPS(), 80_000, 32),
    /** 100 Gb/s. */
    GBPS_100(IBV_RATE_100_GBPS(), 103_125, 0),
    /** 112 Gb/s. */
    GBPS_112(IBV_RATE_112_GBPS(), 112_500, 0),
    /** 120 Gb/s. */
    GBPS_120(IBV_RATE_120_GBPS(), 120_000, 48),
    /** 168 Gb/s. */
    GBPS_168(IBV_RATE_168_GBPS(), 168_750, 0),
    /** 200 Gb/s. */
    GBPS_200(IBV_RATE_200_GBPS(), 206_250, 0),
    /** 300 Gb/s. */
    GBPS_300(IBV_RATE_300_GBPS(), 309_375, 0),
    /** 400 Gb/s. */
    GBPS_400(IBV_RATE_400_GBPS(), 425_000, 160),
    /** 600 Gb/s. */
    GBPS_600(IBV_RATE_600_GBPS(), 637_500, 240),
    /** 800 Gb/s. */
    GBPS_800(IBV_RATE_800_GBPS(), 850_000, 320),
    /** 1200 Gb/s. */
    GBPS_1200(IBV_RATE_1200_GBPS(), 1_275_000, 480),
    /** A value that this version of verbs4j does not know. */
    UNKNOWN(-1, 0, 0);

    final int code;
    private final int megabits;
    private final int multiple;

    StaticRate(int code, int megabits, int multiple) {
        this.code = code;
        this.megabits = megabits;
        this.multiple = multiple;
    }

    static StaticRate of(int code) {
        return Codes.decode(values(), value -> value.code, code, UNKNOWN);
    }

    /** Returns the signalling rate in Mb/s, or zero if it is not fixed ({@code ibv_rate_to_mbps}). */
    public int megabitsPerSecond() {
        return megabits;
    }

    /** Returns the rate as a multiple of 2.5 Gb/s, or zero if verbs defines none ({@code ibv_rate_to_mult}). */
    public int multiple() {
        return multiple;
    }

    /** Returns the rate with this signalling rate, or {@link #MAXIMUM} ({@code mbps_to_ibv_rate}). */
    public static StaticRate ofMegabitsPerSecond(int megabits) {
        return Codes.decode(values(), value -> value.megabits, megabits, MAXIMUM);
    }

    /** Returns the rate with this multiple of 2.5 Gb/s, or {@link #MAXIMUM} ({@code mult_to_ibv_rate}). */
    public static StaticRate ofMultiple(int multiple) {
        return Codes.decode(values(), value -> value.multiple, multiple, MAXIMUM);
    }
}
