/** Tests that close a resource while another thread uses it. */
package io.github.verbs4j.races;
