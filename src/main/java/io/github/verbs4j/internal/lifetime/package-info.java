/**
 * Keeps calls away from freed memory, and frees what the user forgot. docs/architecture.md has a glossary.
 *
 * <p>{@code Node}, {@code Graph}, {@code Use} and {@code Creation} are the ownership graph. {@code QueueGuard} and {@code Bias} protect the
 * data path. {@code Mapping} and {@code ScopePin} keep registered memory in place. {@code LeakReports} and
 * {@code CreationTrace} report leaks.
 */
@NullMarked
package io.github.verbs4j.internal.lifetime;

import org.jspecify.annotations.NullMarked;
