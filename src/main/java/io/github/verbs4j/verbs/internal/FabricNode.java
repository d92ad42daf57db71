package io.github.verbs4j.verbs.internal;

import io.github.verbs4j.internal.binding.Backend;
import io.github.verbs4j.internal.calls.Call;
import io.github.verbs4j.internal.calls.CallFailure;
import io.github.verbs4j.internal.calls.Libibverbs;
import io.github.verbs4j.internal.calls.Librdmacm;
import io.github.verbs4j.internal.lifetime.Graph;
import io.github.verbs4j.internal.lifetime.Node;
import io.github.verbs4j.verbs.ClosedResourceException;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;

/** The root of one fabric's ownership graph, and the way to its C functions. See {@link VerbsErrors} for their failures. */
public final class FabricNode extends Node {
    public final Backend backend;
    public final Libibverbs verbs;
    public final Librdmacm cm;

    public FabricNode(String name, Backend backend) {
        super(new Graph(ClosedResourceException::new, backend::exposeToC), LAST_RANK, MemorySegment.NULL, name);
        this.backend = backend;
        Function<CallFailure, RuntimeException> errors = VerbsErrors::translate;
        verbs = backend.verbs(errors);
        cm = backend.cm(errors);
    }

    /** Whether the installed library exports a function. */
    public boolean has(Call call) {
        return backend.find(call) != 0;
    }

    @Override
    protected boolean collectsDependents() {
        return true;
    }

    @Override
    protected void destroy() {
        backend.close();
    }
}
