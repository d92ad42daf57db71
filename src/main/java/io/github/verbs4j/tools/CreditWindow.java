package io.github.verbs4j.tools;

/** How a receiver's queue is divided into grants of credit, in a send bandwidth run. */
public record CreditWindow(int receiveDepth) {
    /** More would cost more messages, and fewer would keep more of the receives idle. */
    private static final int GRANTS_PER_QUEUE = 4;

    /** The receives that one grant is worth. */
    public int batch() {
        return Math.max(1, receiveDepth / GRANTS_PER_QUEUE);
    }

    /** How many grants can be on their way at once. */
    public int maxGrants() {
        return receiveDepth / batch();
    }

    /** The most credits that the sender can count on having at once, as the receiver may hold all but one of a batch. */
    public int longestList() {
        return receiveDepth - (batch() - 1);
    }
}
