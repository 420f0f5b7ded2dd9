"""Whether the error of an expansion is bounded, and what the second opinion on a failure is."""

import math
from contextlib import suppress

import sympy as sp
from flint import arb, ctx

from sharpen_sym.checking import rulings
from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.comparison import compare
from sharpen_sym.checking.orders.remainders import Approach, Remainder
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.expressions.printing import as_text
from sharpen_sym.precise.asking import ask
from sharpen_sym.precise.values import NoValue, Unsupported, rational, to_sympy

_LEAST_POWER = 0.2


def examined(relation: sp.Basic, domain: Domain, seconds: float) -> rulings.OrderEvidence:
    evidence = rulings.OrderEvidence()
    with attempt(seconds), ctx.workprec(128):
        _examine(Remainder(relation, domain), evidence)
    return evidence


def _examine(remainder: Remainder, evidence: rulings.OrderEvidence) -> None:
    name = remainder.variable.name
    evidence.limit = f"{name} → {as_text(remainder.target).replace('oo', '∞')}"
    for base in remainder.bases():
        for left in remainder.lefts:
            try:
                for approach in remainder.approaches(left, base):
                    remainder.require_small_or_linear(approach.points[-1])
                    _weigh(remainder, left, approach, evidence)
                    if evidence.failure:
                        return
            except Unsupported:
                raise
            except NoValue as failure:
                evidence.doubt = evidence.doubt or str(failure)
    evidence.finished = True


def _weigh(
    remainder: Remainder, left: sp.Expr, approach: Approach, evidence: rulings.OrderEvidence
) -> None:
    reach = round(_nearness(remainder, approach)[-1])
    opinion = "bounded" if approach.settles else _sympy_finds(remainder, left, approach)
    if opinion == "bounded":
        evidence.bounded += 1
        evidence.reach = min(evidence.reach, reach)
        return
    is_steady = reach > remainder.digits and excess_power(remainder, approach)
    if approach.grows and (opinion == "unbounded" or is_steady):
        # An estimate of an integral may have missed its peak, so the error is confirmed.
        multiple = to_sympy(rational(abs(approach.ratios[1])))
        size = written.build(sp.Abs, [remainder.error(left)])
        within = written.build(sp.Le, [size, written.multiply(multiple, remainder.bound)])
        for point in approach.points[2:]:
            ladder = (96, 160) if point.method.estimated else (1024, 8192)
            if (found := compare(within, point, ladder, where_defined=True)).refutes:
                evidence.failure, evidence.ratios = found, approach.ratios[1:]
                return
    evidence.doubt = "the error over its bound neither settles nor is confirmed to grow"


def _nearness(remainder: Remainder, approach: Approach) -> list[float]:
    """Of each point to the limit, in powers of ten."""
    values = [point.values[remainder.variable.name] for point in approach.points]
    if remainder.target.is_finite:
        values = [1 / (value - remainder.target_at(approach.points[0])) for value in values]
    return [float(abs(arb(value)).log()) / math.log(10) for value in values]


def excess_power(remainder: Remainder, approach: Approach) -> float | None:
    """By what power of the variable the error exceeds its bound, if the last steps agree on one."""
    with suppress(ValueError, OverflowError):
        sizes = [float(abs(ratio).log()) / math.log(10) for ratio in approach.ratios[1:]]
        near = _nearness(remainder, approach)[1:]
        first, last = ((sizes[k + 1] - sizes[k]) / (near[k + 1] - near[k]) for k in (0, 1))
        if last > _LEAST_POWER and last > 0.75 * first:
            return last
    return None


def _sympy_finds(remainder: Remainder, left: sp.Expr, approach: Approach) -> str:
    point, x = approach.points[-1], remainder.variable
    fixed = {sp.Symbol(n): to_sympy(value) for n, value in point.values.items() if n != x.name}
    ratio = written.substitute(written.divide(remainder.error(left), remainder.bound), fixed)
    if ratio.has(sp.Indexed, sp.Integral):
        return ""
    far = sp.Dummy(positive=True)
    moving = (
        remainder.target.subs(fixed) + approach.side / far
        if remainder.target.is_finite
        else approach.side * far
    )
    found = ask(1, lambda: sp.limit(written.evaluated(ratio).subs(x, moving), far, sp.oo))
    if found is None:
        return ""
    ends = found.args if isinstance(found, sp.AccumBounds) else [found]
    if all(end.is_number and end.is_finite for end in ends):
        largest = max(abs(float(end)) for end in ends)
        return "bounded" if abs(approach.ratios[-1]) < 1.01 * largest + 1e-3 else ""
    return "unbounded" if found in (sp.oo, -sp.oo) else ""
