"""The saddle-point form of a sum of logarithms and log-gamma functions (Loader, 2000).

Stirling's formula turns a log density into terms c log(r), with each r equal to 1 at the mode.
Their linear parts c (r - 1) cancel exactly, and what remains of each has one sign.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import sympy as sp

from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.algebra import Sign
from sharpen_sym.export.ir.forms import apply, hold, name_of

Weights = dict[sp.Expr, sp.Expr]  # the coefficient of the logarithm of each quantity


def saddle_forms(total: sp.Expr, sign: Sign) -> Iterator[sp.Expr]:
    weights, others = logarithms(total, sign, _by_error)
    for counts in counts_among(weights):
        if (found := around(counts, weights, others, _deviance)) is not None:
            growths = [u for u in weights if name_of(u) == "exp"]
            if len(growths) == 1:
                # Beside a huge exponent, even a wide range loses the other factors.
                both = (_isolated(found, growths[0], large) for large in (True, False))
                found = apply("where", apply("less", sp.S.Zero, growths[0].args[0]), *both)
            yield found


def counts_among(weights: Weights) -> Iterator[list[sp.Expr]]:
    """The quantities that come as -c log(c), and then those that come as c log(c)."""
    for side in (-1, 1):
        parts = ((u, w.as_coeff_Add()[1]) for u, w in weights.items() if w.free_symbols)
        if counts := [-c for u, c in parts if (k := sp.cancel(c / u)).is_Rational and k * side > 0]:
            yield counts


def _by_error(c: sp.Expr, shift: int, sign: Sign) -> sp.Expr:
    stirling = (c - sp.S.Half + shift) * algebra.logs(c, sign) - c
    return stirling + algebra.logs(2 * sp.pi, sign) / 2 + apply("stirling_error", c)


def logarithms(
    total: sp.Expr, sign: Sign, stirling: Callable[[sp.Expr, int, Sign], sp.Expr]
) -> tuple[Weights, list[sp.Expr]]:
    """The weights, and the other terms. `stirling(c, shift, sign)` is lgamma(c + shift)."""
    changes = {}
    for node in (node for node in forms.parts(total) if node.free_symbols):
        if name_of(node) == "log":
            changes[node] = algebra.logs(algebra.simple(node.args[0]), sign)
        elif name_of(node) == "lgamma":
            shift = int(node.args[0].as_coeff_Add()[0] == 1 and sign(node.args[0] - 1) > 0)
            changes[node] = stirling(node.args[0] - shift, shift, sign)
    spelt = forms.substitute(total, changes)
    # y eta stands for y log(exp(eta)).
    exponents = {node.args[0]: node for node in forms.parts(spelt) if name_of(node) == "exp"}
    weights: Weights = defaultdict(lambda: sp.S.Zero)
    others = []
    for term in sp.Add.make_args(sp.Add(*algebra.terms_of(spelt))):
        shared = [factor for factor in sp.Mul.make_args(term) if factor in exponents]
        if found := algebra.split_log(term):
            weights[found[1]] += found[0]
        elif shared:
            weights[exponents[shared[0]]] += term / shared[0]
        else:
            others.append(term)
    return weights, others


def around(
    counts: list[sp.Expr],
    weights: Weights,
    others: list[sp.Expr],
    deviance: Callable[[sp.Expr, sp.Expr], sp.Expr],
) -> sp.Expr | None:
    """`deviance(c, r)` is c (r - 1 - log(r))."""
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
    falls = (deviance(c, r) for c, r in ratios.items())
    return sp.Add(*others, *rest, scale, hold(linear)) - sp.Add(*plain, *falls)


def _in_terms_of(counts: list[sp.Expr], weight: sp.Expr) -> tuple[list[sp.Expr], sp.Expr]:
    """Rational shares of the counts, and what is left of the weight."""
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


def _isolated(form: sp.Expr, growth: sp.Expr, large: bool) -> sp.Expr:
    """An exponential taken out of logarithms and, if it is large, of sums, so that it cancels."""
    if form == growth or not form.has(growth):
        return form
    new = forms.rebuild(form, [_isolated(arg, growth, large) for arg in form.args])
    if large and new.is_Add and any(growth in sp.Mul.make_args(term) for term in new.args):
        return growth * sp.Add(*(term / growth for term in new.args))
    if name_of(new) == "log":
        for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(new.args[0])):
            if base == growth:
                return apply("log", new.args[0] / growth**power) + power * growth.args[0]
    return new
