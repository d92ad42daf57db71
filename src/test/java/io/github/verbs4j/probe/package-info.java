/** Tests that compare the binding with C code compiled against the real headers. */
package io.github.verbs4j.probe;
