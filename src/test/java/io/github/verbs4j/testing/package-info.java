/** The fixtures and base classes that the other test packages share. */
package io.github.verbs4j.testing;
