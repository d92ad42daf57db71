/** A long run of mixed workloads that watches for wrong bytes, stalls and leaks. */
package io.github.verbs4j.soak;
