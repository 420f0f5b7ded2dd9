"""Replace a function of one quantity by a polynomial near 0, 1 or infinity.

The polynomial is the series in its economised form: it is read from exact values at Chebyshev's
nodes, so it needs no algebra, works for every function, and reaches further than Taylor's.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import sympy as sp
from flint import arb, arb_mat, arb_poly, ctx, fmpz_poly

from sharpen_sym.export import forms
from sharpen_sym.export.exact import Exact
from sharpen_sym.export.forms import apply, hold
from sharpen_sym.model import written

Function = Callable[[arb], arb | None]

_T = sp.Symbol("t", positive=True, real=True, finite=True)
_NODES, _MOST_TERMS = 28, 22
_RADII = [sp.Rational(1, 2**k) for k in (0, 1, 2, 4, 7)]
_BITS = 200


def variables(node: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Each u and g(t) with node = g(u), for the largest and the smallest such u."""
    symbols = sorted(node.free_symbols, key=str)
    found = []
    for u in [*forms.parts(node), *symbols]:
        if u is node or u.free_symbols != node.free_symbols:
            continue
        u = u.as_independent(*symbols, as_Add=False)[1]
        changes = [{u: _T}]
        for symbol in symbols if u.is_Add or u.is_Mul else ():
            # SymPy flattens 2*(x*y), which hides x*y from a plain substitution.
            rest, own = u.as_independent(symbol)
            if (own / symbol).is_Rational and len(symbols) > 1:
                changes.append({symbol: (_T - rest if u.is_Add else _T / rest) * symbol / own})
        for change in changes:
            if (g := forms.substitute(node, change)).free_symbols == {_T}:
                found.append((u, g))
                break
    yield from dict(found[:1] + found[-1:]).items()


def near(
    u: sp.Expr, g: sp.Expr, centre: float, sides: tuple[int, ...]
) -> tuple[sp.Expr, sp.Expr] | None:
    """A condition on u, and a form for g(u) under it. `sides` are the signs of the small quantity."""
    if (fit := _fit(g, centre, sides)) is None:
        return None
    order, radius, even, low, coefficients = fit
    small = 1 / u if math.isinf(centre) else hold(u - int(centre))
    signed = sides[0] * small
    if len(sides) == 2:
        test = apply("at_most", apply("abs", small), radius)
    else:
        test = apply("both", apply("at_most", sp.S.Zero, signed), apply("at_most", signed, radius))
    variable = hold(small) ** 2 if even else small if low else signed
    return test, signed**order * apply("polynomial", variable, *map(sp.Rational, coefficients))


@lru_cache(maxsize=2_000)
def _fit(
    g: sp.Expr, centre: float, sides: tuple[int, ...]
) -> tuple[sp.Rational, sp.Rational, bool, bool, list[float]] | None:
    exact = Exact(forms.to_expression(g))

    def at(t: arb) -> arb | None:
        t *= sides[0]
        return exact.value({"t": (1 / t if math.isinf(centre) else t + centre).mid()}, (200, 1250))

    with ctx.workprec(_BITS):
        order = _order(at)
        if order is None or (len(sides) == 2 and order.q > 1):
            return None

        def rest(t: arb) -> arb | None:
            value = at(t)
            return (
                None
                if value is None
                else value / t ** (order.p if order.q == 1 else arb(order.p) / order.q)
            )

        left, right = rest(arb(-1) / 128), rest(arb(1) / 128)
        even = left is not None and right is not None and abs(left - right) < abs(right) * 2**-62
        for radius in _RADII:
            low = -float(radius) if len(sides) == 2 and not even else 0.0
            if even:
                coefficients = _economised(lambda s: rest(s.sqrt()), 0, float(radius**2))
            else:
                coefficients = _economised(rest, low, float(radius))
            if coefficients and len(coefficients) == 1 and radius == 1:
                return None  # it is a power of t already
            if coefficients:
                return order, radius, even, bool(low), coefficients
    return None


def _order(at: Function) -> sp.Rational | None:
    """The k for which the function goes like t^k."""
    far, close = at(arb(2) ** -48), at(arb(2) ** -96)
    if far is None or close is None or not far * close > 0:
        return None
    sixths = float((far / close).log() / arb(2).log() / 8)
    return (
        sp.Rational(round(sixths), 6)
        if abs(sixths) < 200 and abs(sixths - round(sixths)) < 1e-9
        else None
    )


@cache
def _chebyshev() -> tuple[list[arb], arb_mat]:
    """The nodes, and the matrix from values there to coefficients."""
    angles = [arb.pi() * (2 * j + 1) / (2 * _NODES) for j in range(_NODES)]
    rows = [[(k * angle).cos() * min(k + 1, 2) / _NODES for angle in angles] for k in range(_NODES)]
    return [angle.cos().mid() for angle in angles], arb_mat(rows)


def _economised(function: Function, low: float, high: float) -> list[float] | None:
    """Coefficients, if a short polynomial holds every digit and rounds well."""
    nodes, transform = _chebyshev()
    values = []
    for node in nodes:
        if (value := function((low + (high - low) * (node + 1) / 2).mid())) is None:
            return None
        values.append(value.mid())
    least = min(map(abs, values))
    weights = (transform * arb_mat([[value] for value in values])).entries()
    count = max(
        (k + 1 for k, w in enumerate(weights) if not abs(w) < least * 2**-55), default=_NODES
    )
    if count > _MOST_TERMS:
        return None
    total = sum(
        (arb_poly(fmpz_poly.chebyshev_t(k)) * w for k, w in enumerate(weights[:count])), arb_poly()
    )
    inner = arb_poly([arb(-low - high) / (high - low), arb(2) / (high - low)])
    coefficients = [float(c) for c in total(inner).coeffs()]
    spread = sum(abs(c) * high**k for k, c in enumerate(coefficients))
    return coefficients if 0 < spread < 6 * float(least) < math.inf else None


def is_plain(node: sp.Expr) -> bool:
    """Whether it is too simple to gain from a series."""
    return not written.names(node) or forms.size(node) < 4
