package io.github.verbs4j.internal.software;

import io.github.verbs4j.internal.abi.ibv_ah;

/** An {@code ibv_ah}. */
final class SoftAh extends SoftObject {
    final SoftPd domain;
    final Route route;

    SoftAh(SoftPd domain, Route route) {
        super(domain.device, ibv_ah.sizeof());
        this.domain = domain;
        this.route = route;
        use(domain);
        ibv_ah.context(struct, domain.context.struct);
        ibv_ah.pd(struct, domain.struct);
        ibv_ah.handle(struct, handle);
        if (device.strict) {
            domain.handleRoutes.add(route);
        }
    }

    @Override
    protected void release() {
        domain.handleRoutes.remove(route);
    }
}
