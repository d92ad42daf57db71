/** Tests of what the operating system can do to a process: limits, a killed peer, a removed device, and exit. */
package io.github.verbs4j.system;
