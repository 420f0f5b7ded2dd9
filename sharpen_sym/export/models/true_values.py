"""True values of a model and its derivatives, in ball arithmetic.

The precision rises until the balls are narrow. At each precision, equal *variants* of the formula
are tried before the formula as written.

A *ball* is an interval of Arb's that holds the exact value. A variant writes a distribution
function by its upper or its lower tail. A *case* gives a value to each argument. A *part* is a sum
over data, a product, an integral or a root, and the *outputs* are the value (index 0) and the
derivatives, in terms of the parts (parts.py). Start at `Truth.values`.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from sharpen_sym.export.error.floats import Floats
from sharpen_sym.export.error.space import space_of
from sharpen_sym.export.error.truth import Reference, by_tails
from sharpen_sym.export.ir.exact import PRECISIONS, TURNS, Exact, split
from sharpen_sym.export.models.parts import Breakdown, By, Part
from sharpen_sym.numerics.evaluate import evaluate
from sharpen_sym.numerics.values import (
    Divergent,
    Method,
    NoValue,
    Point,
    Undefined,
    Unsettled,
    Unsupported,
    ball,
)
from sharpen_sym.numerics.work import OutOfWork, allowance
from sharpen_sym.runtime.driver import NoResult
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain

Case = Mapping[str, Any]  # floats, and for each element a sequence of them

_WITH_INTEGRALS = (76, 130, 260)  # bits; an integral loses about 30
_HORIZON = 750  # e^750 is beyond the range of floats
_NEGLIGIBLE = arb(2) ** -1080
_SECONDS = 20  # of counted work, for an integral or a root
_HURRIED = 1  # with fewer seconds than this, the slowest methods are left out


@dataclass(frozen=True)
class Truth:
    """The true values of the formula as written, and of its `wanted` derivatives.

    A derivative by data is by their last element.
    """

    breakdown: Breakdown
    wanted: Sequence[By]
    domain: Domain
    enclosed: bool = False  # whether integrals are bounded on whole ranges, which misses no peak

    def fill_gaps(self, got: Floats, case: Case, place: str) -> Floats:
        """The outputs, with true values in place of NaN."""
        gaps = np.flatnonzero(np.isnan(got))
        try:
            found = self.values(case, dict.fromkeys(gaps.tolist(), 0.0))
        except NoValue as failure:
            lack = "has no value" if isinstance(failure, Undefined) else "could not be computed"
            problem = "no derivative was found" if gaps[-1] else f"the formula {lack}"
            raise NoResult(f"{problem} at {place}: {failure}", case) from None
        got = got.copy()
        got[gaps] = [high for high, _ in found]
        return got

    def values(
        self, case: Case, scales: Mapping[int, float], seconds: float = _SECONDS
    ) -> list[tuple[float, float]]:
        """The true value, as a high and a low float, of each output whose index is in `scales`.

        An error far below an output's scale is harmless.
        """
        with TURNS:
            outputs = self.breakdown.outputs(self.wanted[k] for k in scales)
            parts = self.breakdown.needed(outputs)
            integrates = any(isinstance(part.node, sp.Integral) for part in parts.values())
            precisions: Sequence[int] = PRECISIONS
            if integrates:
                precisions = _WITH_INTEGRALS
            elif seconds < _HURRIED:
                precisions = PRECISIONS[:3]
            bodies = [*outputs, *(part.body for part in parts.values())]
            variants = range(max(len(_variants(body)) for body in bodies))
            failure = Unsettled("no precision was enough")
            for bits, variant in product(precisions, variants):
                try:
                    with ctx.workprec(bits):
                        found = self._balls(parts, outputs, case, variant, seconds)
                        if _are_accurate(found, scales.values(), 46 if integrates else 60):
                            return [split(value) for value in found]
                except OutOfWork:
                    raise Unsettled("it takes too much work") from None
                except (Unsupported, Undefined):
                    if variant == variants[-1]:  # only the formula as written can say so
                        raise
                except Unsettled as unsettled:
                    failure = unsettled
        raise failure

    def _balls(
        self,
        parts: Mapping[str, Part],
        outputs: Sequence[sp.Expr],
        case: Case,
        variant: int,
        seconds: float,
    ) -> list[arb]:
        """The outputs at the current precision."""
        known = {name: _rational(x) for name, x in case.items() if isinstance(x, float)}
        for name, part in parts.items():
            if isinstance(part.node, sp.Sum | sp.Product):
                known[name] = self._over_data(part, variant, known, case)
                continue
            node = written.build(
                part.node.func, [_variant(part.body, variant).expr, *part.node.limits]
            )
            bounded = self.enclosed and isinstance(node, sp.Integral)
            method = Method(second=bounded, horizon=_HORIZON)
            with allowance(seconds):
                try:
                    known[name] = evaluate(node, Point(known, method=method))
                except Divergent:  # mass beyond the reach of the first method looks the same
                    if seconds < _HURRIED:  # SymPy can take minutes to tell them apart
                        raise Unsettled("the integral may diverge") from None
                    known[name] = evaluate(node, Point(known, method=replace(method, second=True)))
        return [self._value_or_limit(expr, variant, known) for expr in outputs]

    def _over_data(self, part: Part, variant: int, known: Mapping[str, Any], case: Case) -> arb:
        """A sum or a product over the data. Equal observations are computed once."""
        elements = sorted(written.names(part.node.function) - known.keys())
        scalars = {name: ball(x) for name, x in known.items()}
        rows = list(zip(*(case[x] for x in elements), strict=True))
        if set(part.orders).intersection(elements):
            rows = rows[-1:]
        terms = []
        for row, count in Counter(rows).items():
            point = scalars | dict(zip(elements, map(arb, row), strict=True))
            terms.append((self._value_or_limit(part.body, variant, point), count))
        if isinstance(part.node, sp.Product):
            return math.prod((term for term, count in terms for _ in range(count)), start=arb(1))
        return sum((term * count for term, count in terms), arb(0))

    def _value_or_limit(self, expr: sp.Expr, variant: int, point: Mapping[str, Any]) -> arb:
        try:
            return ball(_variant(expr, variant).steps(point)[-1])
        except Undefined:
            if any(" " in name for name in written.names(expr)):  # the name of a part
                raise
            limit = _reference(expr, self.domain).value(
                {x: float(ball(point[x])) for x in sorted(written.names(expr))}
            )
            if limit is None:
                raise Unsettled("it has only a limit here, which was not found") from None
            if not math.isfinite(limit):
                raise
            return arb(limit)


def _are_accurate(balls: Sequence[arb], scales: Iterable[float], bits: int) -> bool:
    """Whether each radius is this many bits below the size of its ball plus its scale."""
    return all(
        x.rad() * 2**bits < abs(x) + scale + _NEGLIGIBLE
        for x, scale in zip(balls, scales, strict=True)
    )


def _rational(x: float) -> fmpq:
    return fmpq(*x.as_integer_ratio())


@lru_cache(maxsize=200)
def _variants(expr: sp.Expr) -> list[Exact]:
    """The expression in upper and in lower tails, which are quick far out, and then as written."""
    return [Exact(variant) for variant in (*by_tails(expr), expr)]


def _variant(expr: sp.Expr, variant: int) -> Exact:
    return _variants(expr)[min(variant, len(_variants(expr)) - 1)]


def true_terms(term: sp.Expr, known: Case, size: int, domain: Domain) -> Floats:
    """The term at each observation, or its limit; NaN from the first that has neither."""
    names = sorted(written.names(term))
    table = np.array([np.broadcast_to(known[x], size) for x in names]).T.reshape(size, len(names))
    distinct, places = np.unique(table, axis=0, return_inverse=True)
    found = np.full(len(distinct), np.nan)
    with TURNS:
        reference = _reference(term, domain)
        for k, row in enumerate(distinct.tolist()):
            value = reference.value(dict(zip(names, row, strict=True)))
            if value is None or math.isnan(value):
                break
            found[k] = value
    return found[places]


@lru_cache(maxsize=50)
def _reference(term: sp.Expr, domain: Domain) -> Reference:
    return Reference(term, space_of(written.names(term), domain))
