"""True values of a model and its derivatives, in ball arithmetic."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.export.accuracy.floats import Floats
from sharpen_sym.export.accuracy.respelling import by_tails
from sharpen_sym.export.accuracy.truth import Reference
from sharpen_sym.export.models.parts import Breakdown, Part
from sharpen_sym.export.models.pieces.fitting import space_of
from sharpen_sym.export.program.exact import PRECISIONS, TURNS, Exact, split
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.precise.evaluate import evaluate
from sharpen_sym.precise.values import (
    Divergent,
    Method,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    ball,
)
from sharpen_sym.precise.work import OutOfWork, allowance

Case = Mapping[str, Any]  # floats, and for each element a sequence of them

_WITH_INTEGRALS = (76, 130, 260)  # bits; an integral loses about 30
_NEGLIGIBLE = arb(2) ** -1080


def true_values(
    breakdown: Breakdown,
    outputs: Sequence[sp.Expr],
    case: Case,
    seconds: float,
    scales: Sequence[float],
) -> list[tuple[float, float]]:
    """Each output as two floats. Raises `NoValue`. An error far below its scale is good enough."""
    parts = breakdown.needed(outputs)
    integrates = any(isinstance(part.node, sp.Integral) for part in parts.values())
    failure: Exception = Unsettled("no precision was enough")
    with TURNS:
        for bits in _WITH_INTEGRALS if integrates else PRECISIONS:
            for spelling in range(3):
                try:
                    with ctx.workprec(bits), allowance(seconds):
                        found = _balls(parts, outputs, case, spelling)
                        if _are_settled(found, scales, 46 if integrates else 60):
                            return [split(value) for value in found]
                except OutOfWork:
                    raise Unsettled("it takes too much work") from None
                except (Unsupported, Undefined) as refusal:
                    if spelling == 0:
                        raise
                    failure = Unsettled(str(refusal))
                except Unsettled as doubt:
                    failure = doubt
                if not any(_spellings(part.body)[1:] for part in parts.values()):
                    break
    raise failure


def _are_settled(found: Sequence[arb], scales: Sequence[float], bits: int) -> bool:
    sizes = (abs(x) + float(scale) for x, scale in zip(found, scales, strict=True))
    return all(x.rad() * 2**bits < size + _NEGLIGIBLE for x, size in zip(found, sizes, strict=True))


@lru_cache(maxsize=200)
def _spellings(expr: sp.Expr) -> list[Exact]:
    """As written, and then in upper and in lower tails."""
    return [Exact(spelling) for spelling in (expr, *by_tails(expr))]


def _spelt(expr: sp.Expr, spelling: int) -> Exact:
    return _spellings(expr)[min(spelling, len(_spellings(expr)) - 1)]


def _balls(
    parts: Mapping[str, Part], outputs: Sequence[sp.Expr], case: Case, spelling: int
) -> list[arb]:
    known = {name: fmpq(*x.as_integer_ratio()) for name, x in case.items() if isinstance(x, float)}
    for name, part in parts.items():
        body = _spelt(part.body, spelling)
        if isinstance(part.node, sp.Sum | sp.Product):
            known[name] = _over_data(part, body, known, case)
        else:
            node = written.build(part.node.func, [body.expr, *part.node.limits])
            try:
                known[name] = evaluate(node, Point(known))
            except Divergent:  # mass beyond the reach of the first method looks the same
                known[name] = evaluate(node, Point(known, method=Method(second=True)))
    return [ball(_spelt(expr, spelling).steps(known)[-1]) for expr in outputs]


def _over_data(part: Part, body: Exact, known: Mapping[str, Any], case: Case) -> arb:
    """Equal observations are computed once."""
    elements = sorted(written.names(part.node.function) - known.keys())
    scalars = {name: ball(x) for name, x in known.items()}
    terms = (
        (ball(body.steps(scalars | dict(zip(elements, map(arb, row), strict=True)))[-1]), count)
        for row, count in Counter(zip(*(case[x] for x in elements), strict=True)).items()
    )
    if isinstance(part.node, sp.Product):
        return math.prod((term for term, count in terms for _ in range(count)), start=arb(1))
    return sum((term * count for term, count in terms), arb(0))


def true_terms(term: sp.Expr, known: Case, elements: Sequence[str], domain: Domain) -> Floats:
    """The term at each observation, or its limit; NaN from the first that has neither."""
    names = sorted(written.names(term))
    size = len(known[elements[0]])
    table = np.array([np.broadcast_to(known[x], size) for x in names]).T.reshape(size, len(names))
    distinct, places = np.unique(table, axis=0, return_inverse=True)
    found = np.full(len(distinct), np.nan)
    reference = _reference(term, domain)
    with TURNS:
        for k, row in enumerate(distinct.tolist()):
            if math.isnan(value := reference.value(dict(zip(names, row, strict=True)))):
                break
            found[k] = value
    return found[places]


@lru_cache(maxsize=50)
def _reference(term: sp.Expr, domain: Domain) -> Reference:
    return Reference(term, space_of(written.names(term), domain))
