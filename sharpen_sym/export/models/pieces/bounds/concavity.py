"""Show that a form is concave. Its exponential then has one peak, which quadrature cannot miss."""

from collections.abc import Callable

import sympy as sp

from sharpen_sym.export.models.pieces import smooth
from sharpen_sym.export.program.forms import name_of

IsNonnegative = Callable[[sp.Expr], bool]  # surely, on the whole domain

CONVEX, CONCAVE = 1, -1
# Each function's curvature, and whether it rises, so that its argument may curve the same way.
_FUNCTIONS = {
    "exp": (CONVEX, True),
    "expm1": (CONVEX, True),
    "log_sum": (CONVEX, True),
    "maximum": (CONVEX, True),
    "abs": (CONVEX, False),
    "cosh": (CONVEX, False),
    "log": (CONCAVE, True),
    "log1p": (CONCAVE, True),
    "log_ndtr": (CONCAVE, True),
    "minimum": (CONCAVE, True),
}


def is_linear(form: sp.Expr, x: sp.Symbol) -> bool:
    return bool(form.is_polynomial(x)) and not smooth.derivative(form, x.name).has(x)


def curves(form: sp.Expr, x: sp.Symbol, way: int, is_nonnegative: IsNonnegative) -> bool:
    """Whether the rules of convex programming show that the form is CONVEX, or CONCAVE, in x."""
    if not form.has(x) or is_linear(form, x):
        return True
    if form.is_Add:
        return all(curves(term, x, way, is_nonnegative) for term in form.args)
    if form.is_Mul:
        weight, rest = form.as_independent(x, as_Add=False)
        return not rest.is_Mul and any(
            curves(rest, x, sign * way, is_nonnegative) and is_nonnegative(sign * weight)
            for sign in (1, -1)
        )
    if form.is_Pow:
        is_even = form.exp.is_Integer and form.exp.is_even and form.exp > 0
        return bool(is_even) and way == CONVEX and is_linear(form.base, x)
    curvature, rises = _FUNCTIONS.get(name_of(form), (0, False))
    return curvature == way and all(
        curves(arg, x, way, is_nonnegative) if rises else is_linear(arg, x) for arg in form.args
    )
