/**
 * The direct path: Java's own posts and polls on the rings of an mlx5 card. libmlx5 still makes, moves and destroys the
 * queues. The classes take requests that have been checked already, and run under the guard of their queue. Layouts are
 * those of {@code mlx5dv.h}, in which every field is big-endian.
 */
@NullMarked
package io.github.verbs4j.internal.mlx5;

import org.jspecify.annotations.NullMarked;
