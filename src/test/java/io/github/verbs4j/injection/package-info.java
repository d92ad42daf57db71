/** Tests that inject faults into the software fabric, such as a failing call or a port that goes down. */
package io.github.verbs4j.injection;
