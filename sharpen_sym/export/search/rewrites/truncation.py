"""Formulas in the normal density and mass at two ends, in terms of the moments between them.

The mean and variance fix the density at each end as a multiple of the mass. Written so, the mass
cancels from every formula about the truncated law, and with it the far tails.
"""

from collections.abc import Iterator

import sympy as sp

from sharpen_sym.export.program import algebra, forms
from sharpen_sym.export.program.forms import apply, hold, name_of

_SIGNS = {"erf": 1, "erfc": -1}


def by_moments(node: sp.Expr) -> Iterator[sp.Expr]:
    calls = [part for part in forms.parts(node) if name_of(part) in _SIGNS]
    if len(calls) != 2 or calls[0].func != calls[1].func:
        return
    ends = [_bell(node, call.args[0]) for call in calls]
    if not all(ends):
        return
    a, b = (sp.sqrt(2) * call.args[0] for call in calls)
    moments = (a, b, hold(algebra.simple(b - a)))
    mean, variance = (apply(name, *moments) for name in ("normal_mean", "normal_variance"))
    mass, second = sp.Dummy(), variance + mean**2 - 1
    changes = {calls[1]: calls[0] + 2 * _SIGNS[name_of(calls[0])] * mass}
    for bells, other in zip(ends, (b, a), strict=True):
        changes |= dict.fromkeys(
            bells, sp.sqrt(2 * sp.pi) * mass * (other * mean - second) / (b - a)
        )
    found = algebra.lowest_terms(forms.substitute(node, changes))
    if found is not None and not found.has(mass):
        yield found


def _bell(node: sp.Expr, x: sp.Expr) -> list[sp.Expr]:
    """The parts that equal exp(-x^2)."""
    parts = (part for part in forms.parts(node) if name_of(part) == "exp")
    return [part for part in parts if algebra.lowest_terms(part.args[0] + x**2) == 0]
