"""Whether the error of an expansion is bounded, and what the second opinion on a failure is."""

import math

import sympy as sp
from flint import ctx

from sharpen_sym.checking import rulings
from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.comparison import compare
from sharpen_sym.checking.orders.remainders import Approach, Remainder
from sharpen_sym.checking.points.witness import broken_assumption
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.expressions.printing import as_text
from sharpen_sym.precise.asking import ask
from sharpen_sym.precise.values import NoValue, Unsupported, rational, to_sympy

_LEAST_POWER, _LEAST_DIGITS = 0.2, 100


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
    whole = remainder.extended(left, approach)
    opinion = "bounded" if _stays(approach, whole) else _sympy_finds(remainder, left, whole)
    if opinion == "bounded":
        evidence.bounded += 1
        evidence.reach = min(evidence.reach, round(remainder.nearness(approach.points[-1])))
        return
    last = whole.points[-1]
    is_steady = remainder.nearness(last) > remainder.digits(last) and _is_steady(remainder, whole)
    if opinion == "unbounded" or (whole.grows and is_steady):
        _confirm(remainder, left, whole, evidence)
    if not evidence.failure:
        evidence.doubt = "the error over its bound neither settles nor is confirmed to grow"


def _stays(approach: Approach, whole: Approach) -> bool:
    """Whether the ratio is bounded, to judge by the sharp points and the rough ones beyond them."""
    beyond = whole.ratios[len(approach.ratios) :]
    if len(beyond) < 2:
        rises = any(abs(ratio) > 2 * abs(approach.ratios[-1]) for ratio in beyond)
        return approach.settles and approach.has_a_limit and not rises
    *_, before, last = map(abs, whole.ratios)
    return approach.settles and not last > before * 1.1


def _confirm(
    remainder: Remainder, left: sp.Expr, whole: Approach, evidence: rulings.OrderEvidence
) -> None:
    """Find a point of the last rise at which the error exceeds the multiple that held before it."""
    start = len(whole.ratios) - 1
    while start > 1 and abs(whole.ratios[start]) > abs(whole.ratios[start - 1]):
        start -= 1
    multiple = to_sympy(rational(abs(whole.ratios[start])))
    size = written.build(sp.Abs, [remainder.error(left)])
    within = written.build(sp.Le, [size, written.multiply(multiple, remainder.bound)])
    for point in whole.points[start + 1 :]:
        # An estimate of an integral may have missed its peak, so the error is confirmed.
        ladder = (96, 160) if point.method.estimated else (1024, 8192)
        found = compare(within, point, ladder, where_defined=True)
        if found.refutes and broken_assumption(remainder.domain, found.point) is None:
            evidence.failure, evidence.ratios = found, whole.ratios[start : start + 3]
            return


def _growth(remainder: Remainder, approach: Approach) -> list[tuple[float, float]]:
    """For the last two steps, by how many powers of ten the ratio and the variable grow."""
    sizes = [float(abs(ratio).log_base(10)) for ratio in approach.ratios[-3:]]
    near = [remainder.nearness(point) for point in approach.points[-3:]]
    return [(sizes[k + 1] - sizes[k], near[k + 1] - near[k]) for k in (0, 1)]


def _is_steady(remainder: Remainder, approach: Approach) -> bool:
    """Whether the ratio grows as a power does, or faster. A small power must have added up."""
    (rise_before, run_before), (rise, run) = _growth(remainder, approach)
    is_large = rise > _LEAST_POWER * run or rise > _LEAST_DIGITS
    return is_large and rise / run > 0.75 * rise_before / run_before


def excess_power(remainder: Remainder, approach: Approach) -> float | None:
    """By what power of the variable the error exceeds its bound, if the last steps agree on one."""
    rise, run = _growth(remainder, approach)[-1]
    return rise / run if _is_steady(remainder, approach) and math.isfinite(rise) else None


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
    found = ask(1, lambda: sp.limit(written.evaluated(ratio).doit().subs(x, moving), far, sp.oo))
    if found is None:
        return ""
    ends = found.args if isinstance(found, sp.AccumBounds) else [found]
    if all(end.is_number and end.is_finite for end in ends):
        largest = max(abs(float(end)) for end in ends)
        return "bounded" if approach.ratios[-1].abs_lower() < 1.01 * largest + 1e-3 else ""
    return "unbounded" if found in (sp.oo, -sp.oo) else ""
