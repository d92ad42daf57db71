package io.github.verbs4j.tools;

import io.github.verbs4j.verbs.CompletionStatus;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;

/** Carries small messages in order, between a client that sends first and a server that answers each message once. */
public interface MessageLink extends AutoCloseable {
    byte[] EMPTY = {};

    /** A message, or the end of the link if the status is not {@code SUCCESS}. {@code FLUSHED} means a disconnection. */
    record Arrival(CompletionStatus status, ByteBuffer message) {}

    /** Returns the status of the send, or nothing after the timeout. */
    Optional<CompletionStatus> send(byte[] message, Duration timeout) throws InterruptedException;

    /** Sends a final message that needs no credit, if the link can still carry it. */
    void sendLast(byte[] message, Duration timeout) throws InterruptedException;

    Optional<Arrival> poll(Duration timeout) throws InterruptedException;

    /** Returns whether a client has received an answer to each of its messages. */
    boolean isAnswered();

    /** Waits for the peer to disconnect, and returns whether it has. */
    boolean awaitDisconnect(Duration timeout) throws InterruptedException;

    @Override
    void close();
}
