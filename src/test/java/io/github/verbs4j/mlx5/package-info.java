/** Tests of the model on which the real libmlx5 runs with no card. */
package io.github.verbs4j.mlx5;
