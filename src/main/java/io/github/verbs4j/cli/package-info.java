/**
 * The {@code verbs4j} command: arguments, output and exit statuses. It is not exported, and uses only the public API,
 * {@code tools} and {@code internal.util}.
 *
 * <p>{@code Main} reports failures, and {@code RootCommand} lists the commands. {@code devices} and {@code jshell} are
 * here, and each other command has a subpackage, which uses {@code cli.common} and no other package of {@code cli}.
 */
@NullMarked
package io.github.verbs4j.cli;

import org.jspecify.annotations.NullMarked;
