package io.github.verbs4j.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JsonTest {
    @Test
    void formatKeepsKeyOrderNullsAndNumberFormats() {
        JsonObject object = new JsonObject();
        object.addProperty("z", 1.0e10);
        object.addProperty("a", (Long) null);
        object.addProperty("count", Long.MAX_VALUE);
        object.add("items", Json.toArray(List.of(1, 2), _ -> new JsonObject()));

        assertThat(Json.format(object))
                .isEqualTo("{\"z\": 1.0E10, \"a\": null, \"count\": 9223372036854775807, \"items\": [{}, {}]}");
    }

    @Test
    void formatEscapesEveryCharacterOutsidePrintableAscii() {
        StringBuilder text = new StringBuilder();
        IntStream.rangeClosed(0, Character.MAX_VALUE).forEach(c -> text.append((char) c));
        JsonObject object = new JsonObject();
        object.addProperty(text.toString(), text.toString());

        String formatted = Json.format(object);

        assertThat(formatted).doesNotContainPattern("[^ -~]");
        assertThat(JsonParser.parseString(formatted)).isEqualTo(object);
    }
}
