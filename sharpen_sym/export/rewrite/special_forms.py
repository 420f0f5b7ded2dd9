"""Stable forms of particular patterns: gamma differences, Bessel densities, truncated normals.

The recurrence moves both arguments up to where the asymptotic series holds. Each step and each
term of the series is then a difference of elementary functions, which log1p and expm1 give.

That is the saddle-point form of the Rice, Skellam and noncentral chi densities too.

The mean and variance fix the density at each end as a multiple of the mass. Written so, the mass
cancels from every formula about the truncated law, and with it the far tails.
"""

from collections.abc import Iterator
from itertools import permutations

import sympy as sp

from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign, logs
from sharpen_sym.export.ir.forms import apply, hold, name_of

_STEPS = 8
_SERIES = {k: sp.bernoulli(k) / sp.factorial(k) for k in range(2, 18, 2)}


def by_recurrence(upper: sp.Expr, lower: sp.Expr) -> sp.Expr | None:
    name = name_of(upper)
    if name not in ("lgamma", "digamma", "hurwitz") or name != name_of(lower):
        return None
    (*order, a), (*same, b) = upper.args, lower.args
    if order != same or not all(s.is_Integer for s in order):
        return None
    gap = hold(algebra.simple(a - b))
    rise = _Rise(apply("minimum", a, b), apply("abs", gap))
    if name == "hurwitz":
        return -apply("sign", gap) * hold(rise.of_series(*order))
    return apply("sign", gap) * hold(rise.of_log_gamma() if name == "lgamma" else rise.of_series(1))


class _Rise:
    """From `start` to `start + gap`, both positive."""

    def __init__(self, start: sp.Expr, gap: sp.Expr) -> None:
        self._gap = gap
        *self._near, self._far = (hold(start + k) for k in range(_STEPS + 1))

    def of_series(self, s: int) -> sp.Expr:
        """By how much the sum of (x + k)^-s over k falls. That is the rise of ψ if s is 1."""
        far = self._far
        integral = self._of_log(far) if s == 1 else self._fall(far, s - 1) / (s - 1)
        terms = (c * sp.rf(s, k - 1) * self._fall(far, s + k - 1) for k, c in _SERIES.items())
        steps = (self._fall(x, s) for x in self._near)
        return hold(sp.Add(self._fall(far, s) / 2, *terms)) + integral + sp.Add(*steps)

    def of_log_gamma(self) -> sp.Expr:
        far, gap = self._far, self._gap
        terms = (c * sp.factorial(k - 2) * self._fall(far, k - 1) for k, c in _SERIES.items())
        stirling = (far + gap - sp.S.Half) * self._of_log(far) + gap * (apply("log", far) - 1)
        return stirling - hold(sp.Add(*terms)) - hold(sp.Add(*map(self._of_log, self._near)))

    def _of_log(self, x: sp.Expr) -> sp.Expr:
        return apply("log1p", self._gap / x)

    def _fall(self, x: sp.Expr, power: int) -> sp.Expr:
        """Of x^-power."""
        if power == 1:
            return self._gap / (x * hold(x + self._gap))
        return -apply("expm1", -power * self._of_log(x)) / x**power


def by_density(product: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Two terms of the exponent must be -x/2 and -lam/2, where the argument is sqrt(x lam)."""
    for bessel in (factor for factor in product.args if name_of(factor) == "ive"):
        (order, z), rest = bessel.args, product / bessel
        exponent = algebra.expanded(logs(rest, sign) - z)
        halves = [-2 * term for term in sp.Add.make_args(exponent) if sign(term) < 0]
        for x, lam in permutations(halves, 2):
            if sign(rest) > 0 and x * lam == z**2:
                power = order / 2 * (logs(lam, sign) - logs(x, sign))
                left = algebra.exp_with_powers(
                    algebra.expanded(exponent + (x + lam) / 2 + power), True
                )
                yield 2 * left * apply("noncentral_density", 2 * order + 2, x, lam)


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
