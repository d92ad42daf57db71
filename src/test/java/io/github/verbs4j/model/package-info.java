/** Random sequences of calls, checked against a model that predicts each outcome. */
package io.github.verbs4j.model;
