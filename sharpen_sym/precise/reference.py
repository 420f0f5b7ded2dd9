"""A second opinion on a printed number's value, from mpmath through `lambdify`."""

import mpmath
import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.relations import Rounded
from sharpen_sym.precise.integrals import is_estimated

# `lambdify` lacks the first, and drops the normalisation of the second.
_MENDED = {
    "erfcinv": lambda x: mpmath.erfinv(1 - x),
    "regularized": lambda *args: mpmath.betainc(*args, regularized=True),
}


def mpmath_agrees(expr: sp.Expr, digits: str) -> bool:
    """Whether mpmath gives these 50 digits. Its quadrature is too easily fooled to be asked."""
    if is_estimated(expr) or expr.has(Rounded):
        return False
    renamed = sp.Function("regularized")
    expr = written.transform(
        expr, lambda n: renamed(*n.args) if isinstance(n, sp.betainc_regularized) else n
    )
    try:
        with mpmath.workdps(80):
            value = sp.lambdify([], expr, [_MENDED, "mpmath"], docstring_limit=0)()
            return bool(abs(value - mpmath.mpf(digits)) <= abs(value) * mpmath.mpf("1e-48"))
    except Exception:  # It lacks many of our functions.
        return False
