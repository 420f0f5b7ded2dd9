"""f(a) - f(b) for log Γ, ψ and its derivatives, however close a is to b or to the pole at 0.

The recurrence moves both arguments up to where the asymptotic series holds. Each step and each
term of the series is then a difference of elementary functions, which log1p and expm1 give.
"""

import sympy as sp

from sharpen_sym.export.program import algebra
from sharpen_sym.export.program.forms import apply, hold, name_of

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
