"""Replace a part that cancels by a Taylor series or a fitted polynomial.

SymPy gives the derivatives of each function. Its own `series` can hang, so they are composed here.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, arb_mat, arb_poly, ctx, fmpz_poly
from numpy.polynomial.legendre import leggauss

from sharpen_sym.errors import InputError
from sharpen_sym.export.error.floats import Mask, Values
from sharpen_sym.export.ir import algebra, forms
from sharpen_sym.export.ir.exact import Exact
from sharpen_sym.export.ir.forms import apply, hold
from sharpen_sym.export.ir.graph import CONDITIONS, HEADS
from sharpen_sym.export.ir.lowering import lower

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
    # Use the series only where its last non-zero term is at most 2^-46 of the sum.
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


# Replace a function of one quantity by a polynomial near 0, 1 or infinity.
#
# The polynomial is the series in its economised form: it is read from exact values at Chebyshev's
# nodes, so it needs no algebra, works for every function, and reaches further than Taylor's.

Function = Callable[[arb], arb]

_T = sp.Symbol("t", positive=True, real=True, finite=True)
_CHEBYSHEV_NODES, _MAX_TERMS = 28, 22  # Chebyshev nodes, and terms of a polynomial
_RADII = tuple(sp.Rational(1, 2**k) for k in (0, 1, 2, 3, 5, 7))
_NOT_SMOOTH = {"where", "polynomial", "maximum", "minimum", *CONDITIONS}
_BITS = 200


class _Fit(NamedTuple):
    """t^order times a polynomial, for |t| up to the radius."""

    order: sp.Rational
    radius: sp.Rational
    even: bool  # the polynomial is in t²
    coefficients: list[float]


def approximations(
    node: sp.Expr, values: Values, wrong: Mask, *, thorough: bool
) -> Iterator[sp.Expr]:
    """Yield the node with a polynomial near each centre that the wrong points come close to.

    If `thorough`, also with one for each octave of moderate size that holds some.
    """
    if forms.size(node) < 4 or _NOT_SMOOTH & set(map(forms.name_of, forms.parts(node))):
        return
    for u, g in _as_function_of_one(node):
        if g.is_polynomial(_T):
            continue
        x = values(lower(u))
        pieces = []
        for centre in (0.0, 1.0, math.inf, -math.inf):
            with np.errstate(all="ignore"):
                small = np.where(x * centre > 0, 1 / x, 1) if math.isinf(centre) else x - centre
            close = abs(small) < 0.25
            sides = tuple(side for side in (1, -1) if (side * small[close] > 0).any())
            if sides and close[wrong].any() and (piece := _piece(u, g, centre, sides, _RADII)):
                pieces.append(piece)
                yield apply("where", *piece, node)
        moderate = x[wrong & (abs(x) > 1 / 16) & (abs(x) < 32)] if thorough else x[:0]
        for radius in np.unique(np.sign(moderate) * 2 ** np.floor(np.log2(abs(moderate)) - 1)):
            if piece := _piece(u, g, 3 * radius, (1, -1), (sp.Rational(abs(radius)),)):
                pieces.append(piece)
        if len(pieces) > 1:
            cases = node
            for test, value in reversed(pieces):
                cases = apply("where", test, value, cases)
            yield cases


def _as_function_of_one(node: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Yield u and g(t) with node = g(u), for the largest and the smallest such u."""
    symbols = sorted(node.free_symbols, key=str)
    found = []
    for u in [*forms.parts(node), *symbols]:
        if u is node or u.free_symbols != node.free_symbols:
            continue
        u = u.as_independent(*symbols, as_Add=False)[1]
        changes = [{u: _T}]
        if (u.is_Add or u.is_Mul) and len(symbols) > 1:
            # SymPy flattens 2*(x*y), which hides x*y from a plain substitution. So also try
            # solving u = t for one symbol.
            for symbol in symbols:
                rest, own = u.as_independent(symbol)
                if (own / symbol).is_Rational:
                    changes.append({symbol: (_T - rest if u.is_Add else _T / rest) * symbol / own})
        for change in changes:
            if (g := forms.substitute(node, change)).free_symbols == {_T}:
                found.append((u, g))
                break
    yield from dict(found[:1] + found[-1:]).items()


def _piece(
    u: sp.Expr, g: sp.Expr, centre: float, sides: tuple[int, ...], radii: tuple[sp.Rational, ...]
) -> tuple[sp.Expr, sp.Expr] | None:
    """Return a condition on u, and a form for g(u) under it.

    `sides` are the signs that the distance from the centre may have.
    """
    if (fit := _fit(g, centre, sides, radii)) is None:
        return None
    t = sides[0] * (1 / u if math.isinf(centre) else hold(u - sp.Rational(centre)))
    if len(sides) == 2:
        test = apply("at_most", apply("abs", t), fit.radius)
    else:
        test = apply("both", apply("at_most", sp.S.Zero, t), apply("at_most", t, fit.radius))
    variable = hold(t) ** 2 if fit.even else t
    return test, t**fit.order * apply("polynomial", variable, *map(sp.Rational, fit.coefficients))


@lru_cache(maxsize=2_000)
def _fit(
    g: sp.Expr, centre: float, sides: tuple[int, ...], radii: tuple[sp.Rational, ...]
) -> _Fit | None:
    """Fit g around the centre, within the largest of the radii for which that works."""
    exact = Exact(forms.to_expression(g))

    def at(t: arb) -> arb:
        t *= sides[0]
        value = exact.value({"t": (1 / t if math.isinf(centre) else t + centre).mid()}, (200, 1250))
        return arb.nan() if value is None else value

    with ctx.workprec(_BITS):
        order = _order(at)
        if order is None or (len(sides) == 2 and order.q > 1):
            return None

        def rest(t: arb) -> arb:
            return at(t) / t ** (order.p if order.q == 1 else arb(order.p) / order.q)

        # It is even if it agrees at t and -t or, on one side only, has no linear term.
        if len(sides) == 2:
            here, there = 1 / arb(128), -1 / arb(128)
        else:
            here, there = arb(2) ** -40, arb(2) ** -80
        even = abs(rest(here) / rest(there) - 1) < 2**-62
        for radius in radii:
            if even:
                coefficients = _chebyshev_fit(lambda s: rest(s.sqrt()), 0, float(radius**2))
            else:
                low = -float(radius) if len(sides) == 2 else 0.0
                coefficients = _chebyshev_fit(rest, low, float(radius))
            if coefficients:
                is_a_power = len(coefficients) == 1 and radius == 1
                return None if is_a_power else _Fit(order, radius, even, coefficients)
    return None


def _order(at: Function) -> sp.Rational | None:
    """Return the k for which the function goes like t^k near 0, if it is a multiple of 1/6."""
    ratio = at(arb(2) ** -48) / at(arb(2) ** -96)
    # For t^k the ratio is 2^(48 k), so its log2 over 8 is 6 k.
    sixths = float(ratio.log() / arb(2).log() / 8) if ratio > 0 else math.inf
    is_whole = abs(sixths) < 200 and abs(sixths - round(sixths)) < 1e-9
    return sp.Rational(round(sixths), 6) if is_whole else None


@cache
def _chebyshev() -> tuple[list[arb], arb_mat]:
    """Return the nodes, and the matrix from values there to Chebyshev coefficients."""
    angles = [arb.pi() * (2 * j + 1) / (2 * _CHEBYSHEV_NODES) for j in range(_CHEBYSHEV_NODES)]
    rows = [
        [(k * angle).cos() * min(k + 1, 2) / _CHEBYSHEV_NODES for angle in angles]
        for k in range(_CHEBYSHEV_NODES)
    ]
    return [angle.cos().mid() for angle in angles], arb_mat(rows)


def _chebyshev_fit(function: Function, low: float, high: float) -> list[float] | None:
    """Return coefficients of powers, if a short polynomial holds every digit and rounds well."""
    nodes, transform = _chebyshev()
    values = []
    for node in nodes:
        value = function((low + (high - low) * (node + 1) / 2).mid())
        if not value.is_finite():
            return None
        values.append(value.mid())
    least = min(map(abs, values))
    weights = (transform * arb_mat([[value] for value in values])).entries()
    # Drop the last terms that are below 2^-55 of the least value, which is less than a rounding.
    needed = [k for k, weight in enumerate(weights) if not abs(weight) < least * 2**-55]
    count = needed[-1] + 1 if needed else _CHEBYSHEV_NODES
    if count > _MAX_TERMS:
        return None
    total = sum(
        (arb_poly(fmpz_poly.chebyshev_t(k)) * w for k, w in enumerate(weights[:count])), arb_poly()
    )
    inner = arb_poly([arb(-low - high) / (high - low), arb(2) / (high - low)])
    coefficients = [float(c) for c in total(inner).coeffs()]
    # Refuse terms that add up in size to 6 times the least value, as rounding would be magnified.
    spread = sum(abs(c) * high**k for k, c in enumerate(coefficients))
    return coefficients if 0 < spread < 6 * float(least) < math.inf else None
