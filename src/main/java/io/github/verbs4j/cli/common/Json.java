package io.github.verbs4j.cli.common;

import com.google.gson.FormattingStyle;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The format of {@code --json}: one object on one line, in printable ASCII. */
public final class Json {
    private Json() {}

    public static <T> JsonArray toArray(List<T> items, Function<T, JsonObject> toJson) {
        JsonArray array = new JsonArray();
        items.forEach(item -> array.add(toJson.apply(item)));
        return array;
    }

    public static String format(JsonObject object) {
        String text = new GsonBuilder()
                .serializeNulls()
                .disableHtmlEscaping()
                .setFormattingStyle(FormattingStyle.COMPACT.withSpaceAfterSeparators(true))
                .create()
                .toJson(object);
        // Gson has no option to escape DEL, the C1 controls or the bidirectional controls, which a terminal obeys.
        return text.chars()
                .mapToObj(c -> c > '~' ? "\\u%04x".formatted(c) : Character.toString(c))
                .collect(Collectors.joining());
    }
}
