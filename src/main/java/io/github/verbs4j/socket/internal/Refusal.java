package io.github.verbs4j.socket.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.github.verbs4j.cm.CmId;
import io.github.verbs4j.cm.RejectReason;
import io.github.verbs4j.internal.os.Log;

/** Why a listening socket turns a request down. The text goes to the peer, as the rejection's private data. */
enum Refusal {
    OTHER_PROTOCOL("this port speaks only rsockets, version 1"),
    BACKLOG_FULL("the backlog is full"),
    NO_RESOURCES("no memory or queues for another connection");

    private final String text;

    Refusal(String text) {
        this.text = text;
    }

    /** The id must still be closed. */
    void send(CmId request) {
        try {
            request.reject(text.getBytes(US_ASCII));
        } catch (RuntimeException e) {
            Log.LOGGER.debug("Rejecting {} failed", request, e);
        }
    }

    /** Only a known text is shown, so none of a peer's bytes reach a message. */
    static String explain(byte[] privateData, RejectReason reason) {
        String received = new String(privateData, US_ASCII);
        for (Refusal refusal : values()) {
            if (received.startsWith(refusal.text)) {
                return refusal.text;
            }
        }
        return reason == RejectReason.BY_PEER ? "it is busy, or does not speak rsockets" : reason.name();
    }
}
