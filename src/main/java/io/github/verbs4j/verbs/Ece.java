package io.github.verbs4j.verbs;

/**
 * A vendor's enhanced connection establishment options ({@code struct ibv_ece}).
 *
 * @param vendorId the vendor's IEEE identifier
 * @param options bits whose meaning is the vendor's
 */
public record Ece(int vendorId, int options) {}
