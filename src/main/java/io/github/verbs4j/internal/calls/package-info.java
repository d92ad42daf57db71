/**
 * A typed Java method for each C function. Most of this package is generated from the declarations in
 * {@code jextract/verbs4j.h}, and lies in {@code jextract/generated}. Nothing here checks lifetimes.
 *
 * <ul>
 *   <li>Generated: {@code Call} names every function. {@code Libibverbs} and the other {@code Lib} types are the
 *       interfaces, and the {@code Native} classes implement them on the real libraries. The {@code Ops} classes are
 *       the call sites of the data path. {@code DataPath} and the {@code Locked} classes serve the software device.
 *   <li>What a declaration can say: {@code Home} and {@code Failure}.
 *   <li>What the generated code stands on: {@code Symbols}, {@code NativeLibrary}, {@code DataCall}, {@code CallGate}
 *       and {@code CallFailure}.
 * </ul>
 */
@NullMarked
package io.github.verbs4j.internal.calls;

import org.jspecify.annotations.NullMarked;
