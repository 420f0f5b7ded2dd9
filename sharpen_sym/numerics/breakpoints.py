"""Find where an expression may change its behaviour along one variable.

`borders`, `kinks`, `switches` and `steps` give expressions that are zero at such places, and
`zeros` solves them numerically. `landmarks` joins them all, and adds the peaks: it gives the values
at which to cut an integral or to test a claim. A function's own kinks come from the `switches` of
its row in the catalogue.

For example, |x - a| has the switch x - a, so with a = 2 it has a landmark at 2. Throughout, `name`
is the variable, `point` holds the values of the other symbols, and `span` is the range to search.
`fmpq` is an exact rational, `arb` is a ball (a centre with an error bound), and `spend` counts
work.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import sympy as sp
from flint import arb, ctx, fmpq, fmpq_poly
from sympy.core.relational import Relational
from sympy.functions.elementary.piecewise import ExprCondPair

from sharpen_sym.catalog.functions import ROWS, needs
from sharpen_sym.catalog.inverses import betaincinv, gammaincinv
from sharpen_sym.numerics.evaluate import evaluate, function_of
from sharpen_sym.numerics.external import sympy_may_fail
from sharpen_sym.numerics.values import NoValue, Point, Value, ball, rational
from sharpen_sym.numerics.work import spend
from sharpen_sym.symbolic import written

HIGHEST_DEGREE = 24
_MOST_STEPS = 100
_EXPONENTS = (-300, -100, -30, -12, -6, -3, -2, -1, 2, 3, 4, 5, 6, 9, 12, 20, 30, 50, 100, 300)
# Where `zeros` looks for a change of sign.
_SIZES = [fmpq(10) ** k for k in _EXPONENTS] + [
    fmpq(k, 2) for k in (1, 2, 3, 4, 6, 9, 13, 18, 24, 60)
]
_GRID = [fmpq(0), *_SIZES, *(-size for size in _SIZES)]
_TOO_SLOW_TO_SCAN = (sp.Integral, sp.Limit, sp.Sum, sp.Product, sp.Indexed, betaincinv, gammaincinv)
# These peak or turn where their argument is zero.
_CENTRED = (sp.sech, sp.cosh, sp.tanh, sp.atan, sp.erf, sp.erfc, sp.sinc)
STEPPED = (sp.floor, sp.ceiling, sp.frac, sp.Mod)
Span = tuple[fmpq | None, fmpq | None]  # None for an infinite end


def borders(condition: sp.Basic) -> list[sp.Expr]:
    """Expressions that are zero where the condition may turn from true to false."""
    relations = (node for node in written.nodes(condition) if isinstance(node, Relational))
    return [written.subtract(*r.args) if r.rhs != 0 else r.lhs for r in relations]


@lru_cache(maxsize=10_000)
def kinks(node: sp.Basic) -> tuple[sp.Expr, ...]:
    """Expressions that are zero where this one node has a kink or a jump."""
    if isinstance(node, sp.Piecewise):
        return tuple(border for _, condition in node.args for border in borders(condition))
    return tuple(ROWS[node.func].switches(*node.args)) if node.func in ROWS else ()


@lru_cache(maxsize=10_000)
def switches(expr: sp.Basic) -> tuple[sp.Expr, ...]:
    """Expressions, in the free symbols, that are zero at kinks, poles and branch points."""
    found = [*kinks(expr), *(switch for arg in expr.args for switch in switches(arg))]
    found += [b for need in needs(expr) for b in borders(need) if not b.has(sp.floor)]
    is_wave = expr.is_Pow and expr.exp.is_Integer and isinstance(expr.base, sp.sin | sp.cos)
    if expr.is_Pow and not is_wave:
        found.append(expr.base)
    elif isinstance(expr, _CENTRED):
        found += expr.args
    if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
        for variable, *ends in expr.limits:
            finite = [end for end in ends if end not in (sp.oo, -sp.oo)]
            found = [written.substitute(s, {variable: end}) for s in found for end in finite]
            if len(finite) == 2:
                found.append(written.subtract(*finite))
    free = written.names(expr)
    return tuple(dict.fromkeys(s for s in found if set() < written.names(s) <= free))


def steps(expr: sp.Basic, *points: Point) -> Iterator[sp.Expr]:
    """Expressions that are zero where a floor or the like jumps, beside and between the points."""
    for node in written.nodes(expr):
        if isinstance(node, STEPPED) and written.names(node) <= written.names(expr):
            with suppress(NoValue):
                level = kinks(node)[0]
                below = [int(rational(evaluate(level, point)).floor()) for point in points]
                passed = range(min(below), max(below) + 2)[:_MOST_STEPS]
                yield from (written.subtract(level, sp.Integer(k)) for k in passed)


@lru_cache(maxsize=1_000)
def _peaked_parts(expr: sp.Basic, name: str) -> tuple[sp.Expr, ...]:
    """Parts whose turning points may be peaks: exponents, kinks, and a mixture's terms."""
    found: list[sp.Expr] = []
    for node in written.nodes(expr):
        if name not in written.names(node) or not written.names(node) <= written.names(expr):
            continue
        if node.has(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Derivative, sp.Subs, sp.Indexed):
            continue
        found += kinks(node)
        if isinstance(node, sp.exp) or (node.is_Pow and node.base is sp.E):
            found.append(node.exp)
        elif node.is_Pow and not node.base.is_polynomial(sp.Symbol(name)) and node.base.is_Add:
            found.append(node.base)  # It may touch zero without crossing it.
        elif node.is_Add or isinstance(node, ExprCondPair):
            found += [
                sp.log(term, evaluate=False)
                for term in node.args
                if isinstance(term, sp.Expr)
                and not term.has(sp.Piecewise)
                and term.has(sp.exp, sp.Pow)
                and _may_peak(term, name)
            ]
    return tuple(dict.fromkeys(_inner_part(each, name) for each in found if not each.has(*STEPPED)))


def _inner_part(expr: sp.Expr, name: str) -> sp.Expr:
    """Strip the outer operations that add no turning point, but for zeros that are switches."""
    varying = [arg for arg in expr.args if name in written.names(arg)]
    is_power = expr.is_Pow and not isinstance(expr.base, sp.sin | sp.cos)
    keeps_turns = expr.is_Add or expr.is_Mul or is_power or isinstance(expr, sp.Abs)
    return _inner_part(varying[0], name) if keeps_turns and len(varying) == 1 else expr


@lru_cache(maxsize=1_000)
def _derivative(expr: sp.Expr, name: str) -> sp.Expr:
    """SymPy's derivative, or zero if it finds none."""
    found = sp.S.Zero
    with sympy_may_fail():
        found = sp.expand_log(written.real(expr), force=True).diff(sp.Symbol(name, real=True))
    return sp.S.Zero if found.has(sp.Derivative) else found


def _turning_points(top: fmpq_poly, bottom: fmpq_poly) -> list[fmpq]:
    return _roots(top.derivative() * bottom - top * bottom.derivative())


def _may_peak(term: sp.Expr, name: str) -> bool:
    """Whether the term holds a product of two factors that both depend on the variable."""
    varying = [n for n in written.nodes(term) if n.is_Mul and name in written.names(n)]
    return any(sum(name in written.names(f) for f in product.args) > 1 for product in varying)


def landmarks(expr: sp.Basic, name: str, point: Point, span: Span = (None, None)) -> list[fmpq]:
    """The kinks, jumps, poles and peaks strictly inside the span, in order.

    Irrational ones are rounded.
    """
    varying = [switch for switch in switches(expr) if name in written.names(switch)]
    if None not in span:
        varying += steps(expr, *(point.where(name, end) for end in span))
    found: list[fmpq] = []
    for part in _peaked_parts(expr, name):
        ratio = rational_function(part, name, point)
        found += (
            _turning_points(*ratio) if ratio else zeros(_derivative(part, name), name, point, span)
        )
    for switch in varying:
        if (ratio := rational_function(switch, name, point)) is not None:
            found += _turning_points(*ratio)
    found += [x for switch in varying for x in zeros(switch, name, point, span, found)]
    return _inside(found, span)


def _inside(values: Iterable[fmpq], span: Span) -> list[fmpq]:
    low, high = span
    return sorted({x for x in values if (low is None or x > low) and (high is None or x < high)})


def zeros(
    expr: sp.Expr, name: str, point: Point, span: Span = (None, None), near: Iterable[fmpq] = ()
) -> list[fmpq]:
    """All the zeros and poles of a rational function; of any other, the sign changes found."""
    if name not in written.names(expr) or isinstance(expr, sp.exp):
        return []
    if expr.is_Mul or expr.is_Pow:
        parts = expr.args if expr.is_Mul else [expr.base]
        return [x for part in parts for x in zeros(part, name, point, span, near)]
    if (ratio := rational_function(expr, name, point)) is not None:
        top, bottom = ratio
        return _inside(_roots(top) + _roots(bottom), span)
    if expr.has(*_TOO_SLOW_TO_SCAN):
        return []
    low, high = span
    grid = [*_GRID, *near]
    if low is not None and high is not None:
        grid += [low + (high - low) * fmpq(k, 997) for k in range(1, 997, 31)]
    with suppress(NoValue):
        ends = [end for end in span if end is not None]
        return list(
            _sign_changes(function_of(expr, name, point), sorted(_inside(grid, span) + ends))
        )
    return []


def rational_function(
    expr: sp.Basic, name: str, point: Point
) -> tuple[fmpq_poly, fmpq_poly] | None:
    """Numerator and denominator, if `expr` is a ratio of polynomials in the variable."""
    spend(8)
    one = fmpq_poly([1])
    if name not in written.names(expr):
        try:
            value = ball(exact := evaluate(expr, point))
        except NoValue:
            return None
        moderate = value.is_zero() or abs(abs(value.mid()).log()) < 10_000
        return (one * rational(exact), one) if moderate else None
    if expr.is_Symbol:
        return fmpq_poly([0, 1]), one
    whole_power = expr.is_Pow and expr.exp.is_Integer and abs(expr.exp.p) <= HIGHEST_DEGREE
    if not (expr.is_Add or expr.is_Mul or whole_power):
        return None
    top, bottom = (fmpq_poly([0]) if expr.is_Add else one), one
    for arg in [expr.base] if whole_power else expr.args:
        if (part := rational_function(arg, name, point)) is None:
            return None
        part_top, part_bottom = part
        top = top * part_bottom + part_top * bottom if expr.is_Add else top * part_top
        bottom = bottom * part_bottom
    if whole_power:
        if expr.exp.p < 0:
            top, bottom = bottom, top
        top, bottom = top ** abs(expr.exp.p), bottom ** abs(expr.exp.p)
    return (top, bottom) if max(top.degree(), bottom.degree()) <= HIGHEST_DEGREE else None


def _roots(polynomial: fmpq_poly) -> list[fmpq]:
    """The real roots. Irrational ones are rounded."""
    spend(10 * max(polynomial.degree(), 1) ** 2)
    if polynomial.degree() == 1:
        return [-polynomial[0] / polynomial[1]]
    if polynomial.degree() < 1:
        return []
    found = []
    _, factors = polynomial.factor()
    for factor, _ in factors:
        if factor.degree() == 1:
            found += _roots(fmpq_poly(factor))
        else:
            found += [rational(z.real) for z, _ in factor.complex_roots() if z.imag.is_zero()]
    return found


def _sign_changes(f: Callable[[Value], Value], grid: list[fmpq]) -> Iterator[fmpq]:
    spend(10 * len(grid))
    values = [(x, ball(f(arb(x)))) for x in grid]
    yield from (x for x, value in values if value.is_zero() and abs(x) <= 2)
    signed = [(x, value > 0) for x, value in values if value > 0 or value < 0]
    for (low, was_positive), (high, is_positive) in pairwise(signed):
        if was_positive != is_positive:
            yield _bisect(f, arb(low), arb(high), is_positive)


def _bisect(f: Callable[[Value], Value], low: arb, high: arb, rising: bool) -> fmpq:
    """Find where f changes sign between the ends. A simple fraction is preferred if it fits."""
    for _ in range(min(ctx.prec, 400)):
        spend(10)
        # Split at the geometric mean if the ends have one sign and a ratio of 4 or more.
        wide = low * high > 0 and not 0.25 < low / high < 4
        middle = ((low * high).sqrt() * low.sgn() if wide else (low + high) / 2).mid()
        value = ball(f(middle))
        if not (value > 0 or value < 0):
            break
        low, high = (low, middle) if (value > 0) == rising else (middle, high)
    root = rational(middle)
    simple = fmpq(*Fraction(int(root.p), int(root.q)).limit_denominator(10**6).as_integer_ratio())
    return simple if ball(f(simple)).contains(0) else root
