"""A Bessel function times an exponential, as the density of a noncentral chi-squared law.

That is the saddle-point form of the Rice, Skellam and noncentral chi densities too.
"""

from collections.abc import Iterator
from itertools import permutations

import sympy as sp

from sharpen_sym.export.program import algebra
from sharpen_sym.export.program.algebra import Sign, logs
from sharpen_sym.export.program.forms import apply, name_of


def by_density(product: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Two terms of the exponent must be -x/2 and -lam/2, where the argument is sqrt(x lam)."""
    for bessel in (factor for factor in product.args if name_of(factor) == "ive"):
        (order, z), rest = bessel.args, product / bessel
        exponent = algebra.expanded(logs(rest, sign) - z)
        halves = [-2 * term for term in sp.Add.make_args(exponent) if sign(term) < 0]
        for x, lam in permutations(halves, 2):
            if sign(rest) > 0 and x * lam == z**2:
                power = order / 2 * (logs(lam, sign) - logs(x, sign))
                left = algebra.pulled(algebra.expanded(exponent + (x + lam) / 2 + power), True)
                yield 2 * left * apply("noncentral_density", 2 * order + 2, x, lam)
