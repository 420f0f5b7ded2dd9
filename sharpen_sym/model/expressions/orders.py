"""O(...) as people write it, with its limit left out."""

import sympy as sp

from sharpen_sym.model.expressions import written

_COUNTS = frozenset("nNmk")  # By custom they grow.


def order(size: sp.Expr, *limit: sp.Basic) -> sp.Order:
    """`O(x^2)` is at 0 and `O(1/x)` at infinity, for there they vanish; or give `x, oo`."""
    limit = tuple(limit[0]) if len(limit) == 1 and isinstance(limit[0], sp.Tuple) else limit
    if len(limit) == 2 and limit[0].is_Symbol:
        return written.build(sp.Order, [size, sp.Tuple(*limit)])
    if not limit and len(names := written.names(size)) == 1:
        x = sp.Symbol(*names)
        if x.name in _COUNTS:
            return order(size, x, sp.oo)
        for target, probes in ((sp.S.Zero, (1e-3, 1e-6)), (sp.oo, (1e3, 1e6))):
            far, near = (abs(size.evalf(subs={x: probe})) for probe in probes)
            if far.is_Float and near.is_Float and near < min(far, 1):
                return order(size, x, target)
    raise TypeError("say which variable tends where, as in O(exp(x), x, oo)")
