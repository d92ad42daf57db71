/** Tests that run the examples against each other and against the stock C tools. */
package io.github.verbs4j.interop;
