package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.abi.ibv_pd;
import java.util.ArrayList;
import java.util.List;

/** An {@code ibv_pd}. */
public final class SoftPd extends SoftObject {
    final SoftContext context;

    /** On a strict device, where its address handles lead. */
    final List<Route> handleRoutes = new ArrayList<>();

    SoftPd(SoftContext context) {
        super(context.device, ibv_pd.sizeof());
        this.context = context;
        use(context);
        ibv_pd.context(struct, context.struct);
        ibv_pd.handle(struct, handle);
    }
}
