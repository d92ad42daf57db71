package io.github.verbs4j.cli.perf;

import com.google.gson.JsonObject;
import io.github.verbs4j.cli.common.Json;
import io.github.verbs4j.perf.Perf;
import io.github.verbs4j.perf.PerfResult;
import io.github.verbs4j.verbs.Operation;
import java.time.Duration;
import java.util.List;

/** A run's settings and results as one line of JSON. */
final class PerfJson {
    private PerfJson() {}

    static String format(Perf perf, boolean software, String device, List<PerfResult> results) {
        JsonObject json = new JsonObject();
        json.addProperty("fabric", software ? "software" : "system");
        json.addProperty("device", device);
        PerfTable.caveat(software, device).ifPresent(caveat -> json.addProperty("note", caveat));
        json.addProperty("measure", perf.isLatency() ? "latency" : "bandwidth");
        json.addProperty("operation", perf.operation().name());
        json.addProperty("queue_pair_type", perf.queuePairType().name());
        json.addProperty("queue_pairs", perf.queuePairs());
        json.addProperty("send_depth", perf.sendDepth());
        json.addProperty("post_list", perf.postList());
        json.addProperty("inline_bytes", perf.inlineBytes());
        json.addProperty("events", perf.events());
        json.addProperty("warm_up_seconds", seconds(perf.warmUp()));
        perf.cqModeration().ifPresent(requests -> json.addProperty("cq_moderation", requests));
        if (perf.operation() == Operation.SEND) {
            json.addProperty("receive_depth", perf.receiveDepth());
        }
        if (perf.perftest()) {
            json.addProperty("perftest", true);
        }
        if (perf.perftest() || perf.serviceLevel() != 0 || perf.trafficClass() != 0) {
            json.addProperty("service_level", perf.serviceLevel());
            json.addProperty("traffic_class", perf.trafficClass());
        }
        if (!results.isEmpty()) {
            results.getLast().mtu().ifPresent(mtu -> json.addProperty("mtu", mtu.bytes()));
            json.addProperty("data_path", results.getLast().isDirect() ? "direct" : "classic");
            results.getLast().whyNotDirect().ifPresent(reason -> json.addProperty("why_not_direct", reason));
        }
        json.add("results", Json.toArray(results, PerfJson::toJson));
        return Json.format(json);
    }

    private static JsonObject toJson(PerfResult result) {
        JsonObject json = new JsonObject();
        json.addProperty("bytes", result.size());
        json.addProperty("iterations", result.iterations());
        json.addProperty("lost", result.lost());
        json.addProperty("seconds", seconds(result.elapsed()));
        json.addProperty("messages_per_second", result.messagesPerSecond());
        json.addProperty("bytes_per_second", result.bytesPerSecond());
        json.addProperty("peak_bytes_per_second", result.peakBytesPerSecond());
        result.latency().ifPresent(latency -> json.add("latency_ns", toJson(latency)));
        return json;
    }

    private static JsonObject toJson(PerfResult.Latency latency) {
        JsonObject json = new JsonObject();
        json.addProperty("min", latency.minNanos());
        json.addProperty("median", latency.medianNanos());
        json.addProperty("p99", latency.p99Nanos());
        json.addProperty("p999", latency.p999Nanos());
        json.addProperty("max", latency.maxNanos());
        json.addProperty("mean", latency.meanNanos());
        json.addProperty("standard_deviation", latency.standardDeviationNanos());
        return json;
    }

    private static double seconds(Duration duration) {
        return (double) duration.toNanos() / 1e9;
    }
}
