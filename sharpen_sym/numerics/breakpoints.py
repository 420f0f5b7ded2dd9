"""Where an expression may change its behaviour along one variable: kinks, poles and peaks."""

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
_DECADES = (-300, -100, -30, -12, -6, -3, -2, -1, 2, 3, 4, 5, 6, 9, 12, 20, 30, 50, 100, 300)
_SIZES = [fmpq(10) ** k for k in _DECADES] + [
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
    if (expr.is_Pow and not is_wave) or isinstance(expr, _CENTRED):
        found.append(expr.args[0])
    if isinstance(expr, sp.Integral | sp.Sum | sp.Product):
        for variable, *ends in expr.limits:
            finite = [end for end in ends if end not in (sp.oo, -sp.oo)]
            found = [written.substitute(s, {variable: end}) for s in found for end in finite]
            found += [written.subtract(*finite)] if len(finite) == 2 else []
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
def _humps(expr: sp.Basic, name: str) -> tuple[sp.Expr, ...]:
    """Expressions that turn where an exponential, a kink's test or a mixture's term peaks."""
    found: list[sp.Expr] = []
    for node in written.nodes(expr):
        if name not in written.names(node) or not written.names(node) <= written.names(expr):
            continue
        if node.has(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Derivative, sp.Subs, sp.Indexed):
            continue
        found += kinks(node)
        if isinstance(node, sp.exp) or (node.is_Pow and node.base is sp.E):
            found.append(node.args[-1])
        elif node.is_Pow and not node.base.is_polynomial(sp.Symbol(name)) and node.base.is_Add:
            found.append(node.base)  # It may touch zero without crossing it.
        elif node.is_Add or isinstance(node, ExprCondPair):
            found += [
                sp.log(term, evaluate=False)
                for term in node.args
                if isinstance(term, sp.Expr)
                and not term.has(sp.Piecewise)
                and term.has(sp.exp, sp.Pow)
                and _is_hump(term, name)
            ]
    return tuple(dict.fromkeys(_core(each, name) for each in found if not each.has(*STEPPED)))


def _core(hump: sp.Expr, name: str) -> sp.Expr:
    """The part that turns where the whole does, but for the zeros that are switches anyway."""
    moving = [arg for arg in hump.args if name in written.names(arg)]
    is_power = hump.is_Pow and not isinstance(hump.base, sp.sin | sp.cos)
    keeps_turns = hump.is_Add or hump.is_Mul or is_power or isinstance(hump, sp.Abs)
    return _core(moving[0], name) if keeps_turns and len(moving) == 1 else hump


@lru_cache(maxsize=1_000)
def _slope(hump: sp.Expr, name: str) -> sp.Expr:
    """Zero, if SymPy finds none."""
    slope = sp.S.Zero
    with sympy_may_fail():
        slope = sp.expand_log(written.real(hump), force=True).diff(sp.Symbol(name, real=True))
    return sp.S.Zero if slope.has(sp.Derivative) else slope


def _turns(top: fmpq_poly, bottom: fmpq_poly) -> list[fmpq]:
    return _roots(top.derivative() * bottom - top * bottom.derivative())


def _is_hump(term: sp.Expr, name: str) -> bool:
    varying = [n for n in written.nodes(term) if n.is_Mul and name in written.names(n)]
    return any(sum(name in written.names(f) for f in product.args) > 1 for product in varying)


def landmarks(expr: sp.Basic, name: str, point: Point, span: Span = (None, None)) -> list[fmpq]:
    """The landmarks strictly inside the span, in order. Irrational ones are rounded."""
    moving = [switch for switch in switches(expr) if name in written.names(switch)]
    if None not in span:
        moving += steps(expr, *(point.where(name, end) for end in span))
    found: list[fmpq] = []
    for hump in _humps(expr, name):
        ratio = rational_function(hump, name, point)
        found += _turns(*ratio) if ratio else zeros(_slope(hump, name), name, point, span)
    for switch in moving:
        if (ratio := rational_function(switch, name, point)) is not None:
            found += _turns(*ratio)
    found += [x for switch in moving for x in zeros(switch, name, point, span, found)]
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
        return _inside(_roots(ratio[0]) + _roots(ratio[1]), span)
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
    top = bottom = fmpq_poly([1])
    if name not in written.names(expr):
        try:
            value = ball(exact := evaluate(expr, point))
        except NoValue:
            return None
        moderate = value.is_zero() or abs(abs(value.mid()).log()) < 10_000
        return (top * rational(exact), bottom) if moderate else None
    if expr.is_Symbol:
        return fmpq_poly([0, 1]), bottom
    whole_power = expr.is_Pow and expr.exp.is_Integer and abs(expr.exp.p) <= HIGHEST_DEGREE
    if not (expr.is_Add or expr.is_Mul or whole_power):
        return None
    top *= not expr.is_Add
    for arg in expr.args[:1] if whole_power else expr.args:
        if (part := rational_function(arg, name, point)) is None:
            return None
        top = top * part[1] + part[0] * bottom if expr.is_Add else top * part[0]
        bottom *= part[1]
    if whole_power:
        top, bottom = (p ** abs(expr.exp.p) for p in (top, bottom)[:: 1 if expr.exp.p > 0 else -1])
    return (top, bottom) if max(top.degree(), bottom.degree()) <= HIGHEST_DEGREE else None


def _roots(polynomial: fmpq_poly) -> list[fmpq]:
    spend(10 * max(polynomial.degree(), 1) ** 2)
    if polynomial.degree() == 1:
        return [-polynomial[0] / polynomial[1]]
    found = []
    for factor, _ in polynomial.factor()[1] if polynomial.degree() > 1 else ():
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
    for (low, rises), (high, positive) in pairwise(signed):
        if rises != positive:
            yield _bisect(f, arb(low), arb(high), positive)


def _bisect(f: Callable[[Value], Value], low: arb, high: arb, rising: bool) -> fmpq:
    for _ in range(min(ctx.prec, 400)):
        spend(10)
        wide = low * high > 0 and not 0.25 < low / high < 4
        middle = ((low * high).sqrt() * low.sgn() if wide else (low + high) / 2).mid()
        value = ball(f(middle))
        if not (value > 0 or value < 0):
            break
        low, high = (low, middle) if (value > 0) == rising else (middle, high)
    root = rational(middle)
    simple = fmpq(*Fraction(int(root.p), int(root.q)).limit_denominator(10**6).as_integer_ratio())
    return simple if ball(f(simple)).contains(0) else root
