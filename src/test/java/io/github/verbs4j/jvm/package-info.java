/** verbs4j as a guest in the JVM: it outlives stack overflows and full heaps, and leaves nothing when it is unloaded. */
package io.github.verbs4j.jvm;
