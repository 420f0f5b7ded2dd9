"""Replace a function of one quantity by a polynomial near 0, 1 or infinity.

The polynomial is the series in its economised form: it is read from exact values at Chebyshev's
nodes, so it needs no algebra, works for every function, and reaches further than Taylor's.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import arb, arb_mat, arb_poly, ctx, fmpz_poly

from sharpen_sym.export.error.floats import Mask, Values
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.exact import Exact
from sharpen_sym.export.ir.forms import apply, hold
from sharpen_sym.export.ir.instructions import CONDITIONS
from sharpen_sym.export.ir.lowering import lower

Function = Callable[[arb], arb]

_T = sp.Symbol("t", positive=True, real=True, finite=True)
_NODES, _MAX_TERMS = 28, 22  # Chebyshev nodes, and terms of a polynomial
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
    sixths = float(ratio.log() / arb(2).log() / 8) if ratio > 0 else math.inf
    is_whole = abs(sixths) < 200 and abs(sixths - round(sixths)) < 1e-9
    return sp.Rational(round(sixths), 6) if is_whole else None


@cache
def _chebyshev() -> tuple[list[arb], arb_mat]:
    """Return the nodes, and the matrix from values there to Chebyshev coefficients."""
    angles = [arb.pi() * (2 * j + 1) / (2 * _NODES) for j in range(_NODES)]
    rows = [[(k * angle).cos() * min(k + 1, 2) / _NODES for angle in angles] for k in range(_NODES)]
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
    needed = [k for k, weight in enumerate(weights) if not abs(weight) < least * 2**-55]
    count = needed[-1] + 1 if needed else _NODES
    if count > _MAX_TERMS:
        return None
    total = sum(
        (arb_poly(fmpz_poly.chebyshev_t(k)) * w for k, w in enumerate(weights[:count])), arb_poly()
    )
    inner = arb_poly([arb(-low - high) / (high - low), arb(2) / (high - low)])
    coefficients = [float(c) for c in total(inner).coeffs()]
    spread = sum(abs(c) * high**k for k, c in enumerate(coefficients))
    return coefficients if 0 < spread < 6 * float(least) < math.inf else None
