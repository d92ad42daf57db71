/**
 * What {@code cm} needs of {@code verbs}, and users must not see: a fabric's node, errors, and access to
 * package-private code. It uses the public types of {@code verbs}, so those two packages depend on each other.
 */
@NullMarked
package io.github.verbs4j.verbs.internal;

import org.jspecify.annotations.NullMarked;
