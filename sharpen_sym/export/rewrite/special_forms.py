"""Stable forms of particular patterns that a rule in rules.py cannot express.

Each pattern has one entry point, which rewriting.py calls: `by_recurrence` for differences of gamma
functions, `by_density` for Bessel densities, `by_moments` for truncated normal distributions, and
`saddle_forms` for log densities near their mode.

A *form* is a SymPy expression whose functions SymPy cannot simplify (ir/forms.py). `apply` builds a
call, `hold` keeps a part in one piece, and `sign` gives 1 or -1 if sample points show that sign,
else 0. `logs` writes a logarithm as a sum of logarithms.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations

import sympy as sp

from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign, logs
from sharpen_sym.export.ir.forms import apply, hold, name_of, operand

_RECURRENCE_STEPS = 8
_BERNOULLI_TERMS = {k: sp.bernoulli(k) / sp.factorial(k) for k in range(2, 18, 2)}


def by_recurrence(upper: sp.Expr, lower: sp.Expr) -> sp.Expr | None:
    """Write f(a) - f(b) without cancellation, for f = lgamma, digamma or hurwitz. Else None.

    The recurrence moves both arguments up to where the asymptotic series holds. Each step and
    each term of the series is then a difference of elementary functions, which log1p and expm1
    give.
    """
    name = name_of(upper)
    if name not in ("lgamma", "digamma", "hurwitz") or name != name_of(lower):
        return None
    (*order, a), (*same, b) = upper.args, lower.args
    if order != same or not all(s.is_Integer for s in order):
        return None
    gap = hold(algebra.simple(a - b))
    increment = _Increment(apply("minimum", a, b), apply("abs", gap))
    if name == "hurwitz":
        return -apply("sign", gap) * hold(increment.of_series(*order))
    size = increment.of_log_gamma() if name == "lgamma" else increment.of_series(1)
    return apply("sign", gap) * hold(size)


class _Increment:
    """The change in a function from `start` to `start + gap`, both positive."""

    def __init__(self, start: sp.Expr, gap: sp.Expr) -> None:
        self._gap = gap
        *self._near, self._far = (hold(start + k) for k in range(_RECURRENCE_STEPS + 1))

    def of_series(self, s: int) -> sp.Expr:
        """Return how much the sum of (x + k)^-s over k falls. If s is 1, ψ rises by that."""
        far = self._far
        integral = self._of_log(far) if s == 1 else self._power_drop(far, s - 1) / (s - 1)
        terms = (
            c * sp.rf(s, k - 1) * self._power_drop(far, s + k - 1)
            for k, c in _BERNOULLI_TERMS.items()
        )
        steps = (self._power_drop(x, s) for x in self._near)
        return hold(sp.Add(self._power_drop(far, s) / 2, *terms)) + integral + sp.Add(*steps)

    def of_log_gamma(self) -> sp.Expr:
        far, gap = self._far, self._gap
        terms = (
            c * sp.factorial(k - 2) * self._power_drop(far, k - 1)
            for k, c in _BERNOULLI_TERMS.items()
        )
        stirling = (far + gap - sp.S.Half) * self._of_log(far) + gap * (apply("log", far) - 1)
        return stirling - hold(sp.Add(*terms)) - hold(sp.Add(*map(self._of_log, self._near)))

    def _of_log(self, x: sp.Expr) -> sp.Expr:
        return apply("log1p", self._gap / x)

    def _power_drop(self, x: sp.Expr, power: int) -> sp.Expr:
        """Return x^-power - (x + gap)^-power."""
        if power == 1:
            return self._gap / (x * hold(x + self._gap))
        return -apply("expm1", -power * self._of_log(x)) / x**power


def by_density(product: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Write a product with a Bessel function as a noncentral chi-squared density.

    That is the saddle-point form of the Rice, Skellam and noncentral chi densities too. Two
    terms of the exponent must be -x/2 and -lam/2, where the Bessel function's argument is sqrt(x
    lam).
    """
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


_ERF_SIGNS = {"erf": 1, "erfc": -1}


def by_moments(node: sp.Expr) -> Iterator[sp.Expr]:
    """Write a formula about a truncated normal distribution by its mean and variance.

    These fix the density at each end as a multiple of the mass. Written so, the mass cancels
    from the formula, and with it the far tails.
    """
    calls = [part for part in forms.parts(node) if name_of(part) in _ERF_SIGNS]
    if len(calls) != 2 or calls[0].func != calls[1].func:
        return
    ends = [_gaussian_parts(node, operand(call)) for call in calls]
    if not all(ends):
        return
    a, b = (sp.sqrt(2) * operand(call) for call in calls)
    # a and b are the ends of the interval, for a standard normal variable.
    moments = (a, b, hold(algebra.simple(b - a)))
    mean, variance = (apply(name, *moments) for name in ("normal_mean", "normal_variance"))
    mass, second = sp.Dummy(), variance + mean**2 - 1
    changes = {calls[1]: calls[0] + 2 * _ERF_SIGNS[name_of(calls[0])] * mass}
    for gaussians, other in zip(ends, (b, a), strict=True):
        density = sp.sqrt(2 * sp.pi) * mass * (other * mean - second) / (b - a)
        changes |= dict.fromkeys(gaussians, density)
    found = algebra.lowest_terms(forms.substitute(node, changes))
    if found is not None and not found.has(mass):
        yield found


def _gaussian_parts(node: sp.Expr, x: sp.Expr) -> list[sp.Expr]:
    """List the parts that equal exp(-x^2)."""
    parts = (part for part in forms.parts(node) if name_of(part) == "exp")
    return [part for part in parts if algebra.lowest_terms(operand(part) + x**2) == 0]


Weights = dict[sp.Expr, sp.Expr]  # the coefficient of the logarithm of each quantity


def saddle_forms(total: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    """Yield saddle-point forms of a sum of logarithms and log-gamma functions (Loader, 2000).

    Stirling's formula turns a log density into terms c log(r), with each r equal to 1 at the
    mode. Each c is called a count. The linear parts c (r - 1) cancel exactly, and what remains
    of each term, its deviance, has one sign.

    For example, Poisson's k log(m) - m - lgamma(k + 1) has the count k and r = m/k. It becomes
    -k (r - 1 - log(r)) - log(2 pi k)/2 - stirling_error(k).
    """
    weights, others = collect_logs(total, sign, _stirling_with_error)
    for counts in counts_among(weights):
        if (found := saddle_form(counts, weights, others, _deviance)) is not None:
            exponentials = [u for u in weights if name_of(u) == "exp"]
            if len(exponentials) == 1:
                # Beside a huge exponent, even a wide range loses the other factors.
                both = (_factor_out(found, exponentials[0], large) for large in (True, False))
                found = apply("where", apply("less", sp.S.Zero, operand(exponentials[0])), *both)
            yield found


def counts_among(weights: Weights) -> Iterator[list[sp.Expr]]:
    """Yield the counts that come as -c log(c), and then those that come as c log(c)."""
    for side in (-1, 1):
        counts = []
        for u, weight in weights.items():
            if weight.free_symbols:
                _, varying = weight.as_coeff_Add()
                multiple = sp.cancel(varying / u)
                if multiple.is_Rational and multiple * side > 0:
                    counts.append(-varying)
        if counts:
            yield counts


def _stirling_with_error(c: sp.Expr, shift: int, sign: Sign) -> sp.Expr:
    """Write lgamma(c + shift) by Stirling's formula and its error term."""
    stirling = (c - sp.S.Half + shift) * algebra.logs(c, sign) - c
    return stirling + algebra.logs(2 * sp.pi, sign) / 2 + apply("stirling_error", c)


def collect_logs(
    total: sp.Expr, sign: Sign, stirling: Callable[[sp.Expr, int, Sign], sp.Expr]
) -> tuple[Weights, list[sp.Expr]]:
    """Return the weight of each logarithm in the sum, and the other terms.

    `stirling(c, shift, sign)` writes lgamma(c + shift) by logarithms.
    """
    changes = {}
    for node in (node for node in forms.parts(total) if node.free_symbols):
        if name_of(node) == "log":
            changes[node] = algebra.logs(algebra.simple(operand(node)), sign)
        elif name_of(node) == "lgamma":
            x = operand(node)
            is_factorial = x.as_coeff_Add()[0] == 1 and sign(x - 1) > 0
            shift = 1 if is_factorial else 0
            changes[node] = stirling(x - shift, shift, sign)
    replaced = forms.substitute(total, changes)
    # y eta stands for y log(exp(eta)).
    exponents = {operand(node): node for node in forms.parts(replaced) if name_of(node) == "exp"}
    weights: Weights = defaultdict(lambda: sp.S.Zero)
    others = []
    for term in sp.Add.make_args(sp.Add(*algebra.terms_of(replaced))):
        shared = [factor for factor in sp.Mul.make_args(term) if factor in exponents]
        if found := algebra.split_log(term):
            weight, u = found
            weights[u] += weight
        elif shared:
            weights[exponents[shared[0]]] += term / shared[0]
        else:
            others.append(term)
    return weights, others


def saddle_form(
    counts: list[sp.Expr],
    weights: Weights,
    others: list[sp.Expr],
    deviance: Callable[[sp.Expr, sp.Expr], sp.Expr],
) -> sp.Expr | None:
    """Rebuild the sum with one deviance for each count, or return None if that fails.

    `deviance(c, r)` writes c (r - 1 - log(r)).
    """
    # Share each weight among the counts: a term 2 c log(u) puts u^2 into the ratio of c.
    ratios = dict.fromkeys(counts, sp.S.One)
    powers, rest = {}, []
    for u, weight in weights.items():
        shares, left = _in_terms_of(counts, weight)
        ratios = {c: r * u**share for (c, r), share in zip(ratios.items(), shares, strict=True)}
        powers[u], varying = left.as_coeff_Add(rational=True)
        rest.append(varying * apply("log", u))
    plain = [term for term in others if "stirling_error" not in map(name_of, forms.parts(term))]
    linear = algebra.lowest_terms(sp.Add(*plain, *(c * (r - 1) for c, r in ratios.items())))
    if linear is None or 1 in ratios.values():
        return None
    unit = sp.Rational(1, math.lcm(*(power.q for power in powers.values())))
    scale = unit * apply("log", sp.Mul(*(u ** (power / unit) for u, power in powers.items())))
    deviances = (deviance(c, r) for c, r in ratios.items())
    return sp.Add(*others, *rest, scale, hold(linear)) - sp.Add(*plain, *deviances)


def _in_terms_of(counts: list[sp.Expr], weight: sp.Expr) -> tuple[list[sp.Expr], sp.Expr]:
    """Write the weight as rational shares of the counts. Returns those, and what is left."""
    shares = sp.symbols(f"share:{len(counts)}", cls=sp.Dummy)
    monomials = dict.fromkeys(m for c in counts for m in c.as_coefficients_dict() if m != 1)
    equations = [
        sum(s * c.as_coefficients_dict()[m] for s, c in zip(shares, counts, strict=True))
        - weight.as_coefficients_dict()[m]
        for m in monomials
    ]
    solution = next(iter(sp.linsolve(equations, shares)), shares)
    found = [share.xreplace(dict.fromkeys(shares, sp.S.Zero)) for share in solution]
    return found, weight - sum(s * c for s, c in zip(found, counts, strict=True))


def _deviance(c: sp.Expr, r: sp.Expr) -> sp.Expr:
    gap = hold(algebra.lowest_terms(c * (r - 1)) or c * (r - 1))
    t = hold(gap / hold(c))
    close = apply("less", apply("abs", t), sp.S.Half)
    return apply("where", close, gap * t * apply("log_rest", t), gap - hold(c) * apply("log", r))


def _factor_out(form: sp.Expr, exponential: sp.Expr, large: bool) -> sp.Expr:
    """Take an exponential out of logarithms and, if it is large, of sums, so that it cancels."""
    if form == exponential or not form.has(exponential):
        return form
    new = forms.rebuild(form, [_factor_out(arg, exponential, large) for arg in form.args])
    if large and new.is_Add and any(exponential in sp.Mul.make_args(term) for term in new.args):
        return exponential * sp.Add(*(term / exponential for term in new.args))
    if name_of(new) == "log":
        for base, power in algebra.powers_of(operand(new)):
            if base == exponential:
                return apply("log", operand(new) / exponential**power) + power * operand(
                    exponential
                )
    return new
