package io.github.verbs4j.cli.common;

/** Wording that the commands share. */
public final class Text {
    private Text() {}

    /** Escapes whatever could start a new line or act as a terminal control sequence. */
    public static String printable(String text) {
        StringBuilder result = new StringBuilder();
        text.codePoints().forEach(point -> {
            switch (Character.getType(point)) {
                case Character.CONTROL, Character.FORMAT, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR ->
                    result.append((point > 0xFF ? "\\u%04x" : "\\x%02x").formatted(point));
                default -> result.appendCodePoint(point);
            }
        });
        return result.toString();
    }

    public static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
