"""The integrals behind the gamma, beta and normal families, which SymPy is slow or fails to do.

A factor of ln(x), ln(1 - x) or, on the whole line, x is a derivative in a parameter.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import sympy as sp

_A, _B = sp.Dummy(positive=True), sp.Dummy(positive=True)
_SHIFT = sp.Dummy(real=True)
_MOST_TERMS = 40


@dataclass
class _Term:
    """constant * exp(exponent) * the product of base**power * the product of ln(base)**count"""

    constant: sp.Expr = sp.S.One
    exponent: sp.Expr = sp.S.Zero
    powers: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    logs: Counter[sp.Expr] = field(default_factory=Counter)


# The value, and what must be positive for the integral to converge.
_Result = tuple[sp.Expr, list[sp.Expr]] | None


def _gamma(term: _Term, x: sp.Symbol) -> _Result:
    offset, rest = term.exponent.as_independent(x, as_Add=True)
    rate, shape = sp.factor_terms(-rest).as_independent(x, as_Add=False)
    base, c = shape.as_base_exp()
    if base != x or c.has(x) or not {*term.powers, *term.logs} <= {x}:
        return None
    a = term.powers.get(x, 0) + 1
    value = (sp.gamma(_A / c) * rate ** (-_A / c) / abs(c)).diff(_A, term.logs[x])
    return sp.exp(offset) * value.subs(_A, a), [a / c, rate, c**2]


def _beta(term: _Term, x: sp.Symbol) -> _Result:
    if term.exponent.has(x) or not {*term.powers, *term.logs} <= {x, 1 - x}:
        return None
    a, b = (term.powers.get(base, 0) + 1 for base in (x, 1 - x))
    value = sp.beta(_A, _B).diff(_A, term.logs[x]).diff(_B, term.logs[1 - x])
    return sp.exp(term.exponent) * value.subs({_A: a, _B: b}), [a, b]


def _normal(term: _Term, x: sp.Symbol) -> _Result:
    order = sp.S(term.powers.get(x, 0))
    quadratic = term.exponent.as_poly(x)
    if term.logs or not set(term.powers) <= {x} or not (order.is_Integer and 0 <= order <= 12):
        return None
    if quadratic is None or quadratic.degree() != 2:
        return None
    square, linear, offset = quadratic.all_coeffs()
    spread = -(_SHIFT**2) / (4 * square)
    moment = (sp.exp(spread).diff(_SHIFT, order) / sp.exp(spread)).expand().subs(_SHIFT, linear)
    peak = sp.factor(offset + spread.subs(_SHIFT, linear))
    return moment * sp.sqrt(sp.pi / sp.factor(-square)) * sp.exp(peak), [-square]


_BY_RANGE: dict[tuple[sp.Expr, sp.Expr], Callable[[_Term, sp.Symbol], _Result]] = {
    (sp.S.Zero, sp.oo): _gamma,
    (sp.S.Zero, sp.S.One): _beta,
    (-sp.oo, sp.oo): _normal,
}


def _terms(expr: sp.Expr, x: sp.Symbol) -> list[list[sp.Expr]]:
    """The factors of each term, with every sum multiplied out but 1 - x."""
    if expr.is_Add and expr.has(x) and expr != 1 - x:
        return [term for part in expr.args for term in _terms(part, x)]
    if (
        expr.is_Pow
        and expr.exp.is_Integer
        and 1 < expr.exp < 5
        and expr.base.is_Add
        and expr.base != 1 - x
    ):
        factors = [expr.base] * int(expr.exp)
    elif expr.is_Mul:
        factors = list(expr.args)
    else:
        return [[expr]]
    terms: list[list[sp.Expr]] = [[]]
    for factor in factors:
        terms = [term + more for term in terms for more in _terms(factor, x)][: _MOST_TERMS + 1]
    return terms


def _collected(factors: list[sp.Expr], x: sp.Symbol) -> _Term:
    term = _Term()
    for factor in factors:
        base, power = factor.as_base_exp()
        if not factor.has(x):
            term.constant *= factor
        elif base is sp.E:
            term.exponent += sp.expand_power_base(power)
        elif isinstance(base, sp.log) and power.is_Integer and power > 0:
            term.logs[base.args[0]] += int(power)
        else:
            # A power that moves with x fits no rule; under its own key, none will take it.
            key = factor if power.has(x) else base
            term.powers[key] = term.powers.get(key, 0) + power
    return term


def standard_integral(
    integral: sp.Integral, is_positive: Callable[[sp.Expr], bool]
) -> sp.Expr | None:
    """The value, if every term is of a standard form that certainly converges."""
    (x, *ends), *outer = integral.limits
    if outer or (rule := _BY_RANGE.get(tuple(ends))) is None:
        return None
    terms = _terms(sp.expand_power_base(integral.function), x)
    total = sp.S.Zero
    for factors in terms:
        term = _collected(factors, x)
        if (
            len(terms) > _MOST_TERMS
            or (found := rule(term, x)) is None
            or not all(map(is_positive, found[1]))
        ):
            return None
        total += term.constant * found[0]
    return total
