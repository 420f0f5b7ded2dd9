"""Ask SymPy for an integral, a sum or a limit, with exact numbers for its parameters.

This is the second method where no rigorous bound is known. SymPy can be wrong, so these functions
set `Method.fallible`. They raise `Unsettled` if it has no answer.
"""

import sympy as sp
from flint import fmpq

from sharpen_sym.numerics.breakpoints import STEPPED
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.external import consult
from sharpen_sym.numerics.values import (
    Divergent,
    Point,
    Unsettled,
    Unsupported,
    Value,
    ball,
    to_sympy,
)
from sharpen_sym.symbolic import written

_UNCONFIRMED = "no second method confirms the result"
_UNFINISHED = (sp.Limit, sp.Integral, sp.Sum, sp.Product, sp.AccumBounds, sp.nan, sp.zoo)


def _at_point(expr: sp.Expr, point: Point, *kept: sp.Symbol) -> sp.Expr:
    """The expression with exact numbers for its parameters."""
    names = written.names(expr) - {variable.name for variable in kept}
    if any(type(point.values[name]) is not fmpq for name in names) or expr.has(sp.Indexed):
        raise Unsettled("no second method applies")
    point.method.fallible = True
    free = (symbol for symbol in expr.atoms(sp.Symbol) if symbol.name in names)
    return written.substitute(expr, {x: to_sympy(point.values[x.name]) for x in free})


def _evaluate_result(found: sp.Expr | None, point: Point) -> Value:
    if found is None or found.has(*_UNFINISHED):
        raise Unsettled(_UNCONFIRMED)
    try:
        return evaluate(found, point)
    except Unsupported:
        raise Unsettled(_UNCONFIRMED) from None


def over_a_range(node: sp.Expr, point: Point) -> Value:
    """SymPy's value of an integral, a sum or a product."""
    exact = _at_point(node, point)
    return _evaluate_result(consult(lambda: written.real(exact).doit()), point)


def _frac_as_floor(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.frac):
        return node
    (x,) = node.args
    return x - sp.floor(x)


def _limit_along(
    body: sp.Expr, variable: sp.Symbol, place: sp.Expr, s: sp.Symbol
) -> sp.Expr | None:
    """The limit as s grows, with the variable at this place."""
    real = sp.Symbol(variable.name, real=True)
    body = written.transform(body, _frac_as_floor)
    return consult(
        lambda: sp.limit(written.real(body).subs(real, written.evaluated(place)), s, sp.oo)
    )


def limit(
    body: sp.Expr, variable: sp.Symbol, end: sp.Expr | None, side: int, point: Point
) -> Value:
    """SymPy's limit from one side (1 or -1) of `end`, which is None for infinity.

    There is no limit if two sequences have different ones.
    """
    body = _at_point(body, point, variable)
    if end is not None:
        end = _at_point(end, point)

    def along(size: sp.Expr, s: sp.Symbol) -> sp.Expr | None:
        return _limit_along(body, variable, side * size if end is None else end + side / size, s)

    s, m = sp.Dummy(positive=True), sp.Dummy(positive=True, integer=True)
    floor = written.build(sp.floor, [variable])
    is_sequence = variable.name not in written.names(written.substitute(body, {floor: m}))
    # SymPy takes floor(x) for x, and finds that their difference tends to 0.
    found = None if body.has(*STEPPED) else along(s, s)
    if found is not None and not found.has(*_UNFINISHED):
        return _evaluate_result(found, point)
    # Otherwise try several sequences: even and odd integers, and then points between them.
    sizes = [6 * m, 6 * m + 1]
    if not is_sequence:
        sizes += [6 * m + sp.S.Half, 2 * sp.pi * m, 2 * sp.pi * m + 1]
    values: list[Value] = []  # balls, and the signs of infinite limits
    for size in sizes:
        try:
            values.append(ball(_evaluate_result(along(size, m), point)))
        except Divergent as failure:
            values.append(failure.sign)
        except Unsettled:
            continue
        # Balls differ only if they are disjoint.
        if type(values[0]) is not type(values[-1]) or values[0] != values[-1]:
            raise Divergent("there is no limit")
    if len(values) >= (2 if is_sequence else 3):
        if type(values[0]) is int:
            raise Divergent("the limit is infinite", values[0])
        return values[0].union(values[1])
    raise Unsettled(_UNCONFIRMED)


def confirm_divergence(
    body: sp.Expr, variable: sp.Symbol, end: Value | None, upper: bool, point: Point
) -> None:
    """Raise `Unsettled` unless comparison with 1/(t ln t) shows divergence at this end."""
    if end is None or type(end) is fmpq:
        s, side = sp.Dummy(positive=True), -1 if upper else 1
        place = s if end is None else to_sympy(end) + side / s
        distance = variable if end is None else side * (variable - to_sympy(end))
        weighted = written.multiply(body, distance, (1 if end is None else -1) * sp.log(distance))
        found = _limit_along(_at_point(weighted, point, variable), variable, place, s)
        if found is not None and not found.has(*_UNFINISHED) and found.is_extended_nonzero:
            return
    raise Unsettled("no second method confirms the divergence")
