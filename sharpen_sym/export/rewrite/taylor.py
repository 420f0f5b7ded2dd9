"""Approximations by derivatives: Taylor series in one of several arguments, and Gauss's rule.

SymPy gives the derivatives of each function. Its own `series` can hang, so they are composed here.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import sympy as sp
from numpy.polynomial.legendre import leggauss

from sharpen_sym.errors import InputError
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.forms import apply, hold
from sharpen_sym.export.ir.instructions import HEADS

_TERMS = 9  # of a series
_NODES = 8  # of Gauss's rule
_MAX_SIZE = 120  # nodes in a coefficient
# The functions that a series may pass through. SymPy must know their derivatives.
_SMOOTH = "exp expm1 log log1p sin cos tan sinh cosh tanh atan asin asinh atanh erf erfc"
_Y = sp.Symbol("y")


class _NoSeries(Exception):
    """The form has no series that can be found here, or it would be too large."""


class _Series(NamedTuple):
    """t^order (terms[0] + terms[1] t + ...), of which nothing is known beyond the last term."""

    order: int
    terms: list[sp.Expr]


@lru_cache(maxsize=500)
def expansion(node: sp.Expr, symbol: sp.Symbol, centre: sp.Expr) -> sp.Expr | None:
    """Replace the node by its series wherever the last term is negligible. None if it has none."""
    expander = _Expander(symbol, centre)
    small = expander.small
    try:
        order, terms = expander.series(node)
    except _NoSeries:
        return None
    if sum(term != 0 for term in terms) < 3:
        return None
    terms = [hold(algebra.factor_polynomial(term)) for term in terms]
    total = sp.S.Zero
    for term in reversed(terms):
        total = hold(term + small * total)
    last = [apply("abs", term * small**k) for k, term in enumerate(terms) if term != 0][-1]
    converged = apply("at_most", last, apply("abs", total) / 2**46)
    return apply("where", converged, small**order * total, node)


def limit(node: sp.Expr, symbol: sp.Symbol, centre: sp.Expr) -> sp.Expr:
    """Return the first term of the node's series if that is a constant, and otherwise NaN."""
    try:
        order, terms = _Expander(symbol, centre).series(node)
    except _NoSeries:
        return sp.nan
    return terms[0] if order == 0 and symbol not in terms[0].free_symbols else sp.nan


def by_quadrature(upper: sp.Expr, lower: sp.Expr) -> sp.Expr | None:
    """Write f(a) - f(b) as the integral of f' by Gauss's rule, which is right for a close to b."""
    name = forms.name_of(upper)
    if name not in HEADS or name != forms.name_of(lower) or len(upper.args) != 1:
        return None
    try:
        derivative = _derivative(name)
    except InputError:
        return None
    start = forms.operand(lower)
    gap = hold(algebra.simple(forms.operand(upper) - start))
    steps = (
        sp.Rational(weight / 2)
        * hold(forms.substitute(derivative, {_Y: hold(start + sp.Rational((1 + node) / 2) * gap)}))
        for node, weight in zip(*leggauss(_NODES), strict=True)
    )
    return gap * hold(sp.Add(*steps))


@cache
def _derivative(name: str) -> sp.Expr:
    return forms.from_expression(HEADS[name](_Y).diff(_Y))


class _Expander:
    """Expands forms in powers of `small`: symbol - centre, or 1/symbol at infinity."""

    def __init__(self, symbol: sp.Symbol, centre: sp.Expr) -> None:
        self._symbol = symbol
        self.small = hold(1 / symbol if centre is sp.oo else symbol - centre)
        own = _Series(-1 if centre is sp.oo else 1, _constant_terms(sp.S.One))
        if centre not in (0, sp.oo):
            own = _sum(own, _Series(0, _constant_terms(centre)))
        self._known = {symbol: own}

    def series(self, node: sp.Expr) -> _Series:
        if node not in self._known:
            self._known[node] = _strip_zeros(self._expand(node))
        return self._known[node]

    def _expand(self, node: sp.Expr) -> _Series:
        name = forms.name_of(node)
        if self._symbol not in node.free_symbols:
            return _Series(0, _constant_terms(node))
        if node.is_Pow and self._symbol in node.exp.free_symbols:
            return self.series(apply("exp", node.exp * apply("log", node.base)))
        if not (node.is_Add or node.is_Mul or node.is_Pow or name in ["hold", *_SMOOTH.split()]):
            raise _NoSeries
        first, *others = map(self.series, node.args)
        if node.is_Add or node.is_Mul or name == "hold":
            for other in others:
                first = _sum(first, other) if node.is_Add else _product(first, other)
            return first
        if node.is_Pow:
            return self._power(first, node.exp)
        return self._log(first) if name == "log" else _compose(name, first)

    def _log(self, inner: _Series) -> _Series:
        lead, relative = _split_lead(inner)
        weights = [-sp.Rational((-1) ** k, k or 1) for k in range(_TERMS)]
        _, *rest = _power_sum(relative, weights)
        return _Series(0, [apply("log", lead) + inner.order * apply("log", self.small), *rest])

    def _power(self, base: _Series, exponent: sp.Expr) -> _Series:
        lead, relative = _split_lead(base)
        binomials = [
            sp.Mul(*(exponent - i for i in range(k))) / sp.factorial(k) for k in range(_TERMS)
        ]
        order = base.order * exponent
        # A power that is not whole varies slowly enough to count as a coefficient.
        factor = lead**exponent * (1 if order.is_Integer else self.small**order)
        terms = [factor * c for c in _power_sum(relative, binomials)]
        return _Series(int(order) if order.is_Integer else 0, terms)


def _split_lead(series: _Series) -> tuple[sp.Expr, list[sp.Expr]]:
    """Write the terms as lead (1 + relative)."""
    lead, *rest = series.terms
    return lead, [sp.S.Zero, *(term / lead for term in rest)]


def _constant_terms(value: sp.Expr) -> list[sp.Expr]:
    return [value] + [sp.S.Zero] * (_TERMS - 1)


def _expand_coefficient(coefficient: sp.Expr) -> sp.Expr:
    flat = algebra.expanded(coefficient)
    if forms.size(flat) > _MAX_SIZE:
        raise _NoSeries
    return flat


def _strip_zeros(series: _Series) -> _Series:
    order, terms = series.order, [_expand_coefficient(term) for term in series.terms]
    while terms and terms[0] == 0:
        order, terms = order + 1, terms[1:]
    if not terms or terms[0].has(sp.zoo, sp.nan):
        raise _NoSeries
    return _Series(order, terms)


def _sum(a: _Series, b: _Series) -> _Series:
    order = min(a.order, b.order)
    shifted = ([sp.S.Zero] * (s.order - order) + s.terms for s in (a, b))
    return _Series(order, [x + y for x, y in zip(*shifted, strict=False)])


def _product(a: _Series, b: _Series) -> _Series:
    count = min(len(a.terms), len(b.terms))
    terms = [
        _expand_coefficient(sp.Add(*(a.terms[i] * b.terms[k - i] for i in range(k + 1))))
        for k in range(count)
    ]
    return _Series(a.order + b.order, terms)


def _power_sum(step: list[sp.Expr], weights: list[sp.Expr]) -> list[sp.Expr]:
    """Return the terms of the sum of weights[k] step^k, for a step without a constant term."""
    total, power = _Series(0, _constant_terms(weights[0])), _Series(0, _constant_terms(sp.S.One))
    for weight in weights[1:]:
        power = _product(power, _Series(0, step))
        total = _sum(total, _Series(0, [weight * term for term in power.terms]))
    return total.terms


def _compose(name: str, inner: _Series) -> _Series:
    """Return the series of the named function of `inner`."""
    if inner.order < 0:
        raise _NoSeries
    centre, *step = ([sp.S.Zero] * inner.order + inner.terms)[:_TERMS]
    weights = [forms.substitute(w, {_Y: centre}) for w in _taylor_coefficients(name, centre == 0)]
    return _Series(0, _power_sum([sp.S.Zero, *step], weights))


@cache
def _taylor_coefficients(name: str, at_zero: bool) -> list[sp.Expr]:
    """Return the function's derivatives at y, or at 0, each over its factorial."""
    derivatives = [HEADS[name](_Y)]
    for k in range(1, _TERMS):
        derivatives.append(sp.expand_mul(derivatives[-1].diff(_Y) / k))
    return [forms.from_expression(d.doit().subs(_Y, 0) if at_zero else d) for d in derivatives]
