"""Gather the evidence on one relation: comparisons at points, and an argument for all of them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice, zip_longest

import sympy as sp

from sharpen_sym.checking import proving
from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.comparison import Comparison, Outcome, compare
from sharpen_sym.checking.effort import effort_for
from sharpen_sym.checking.sampling import Sampler
from sharpen_sym.checking.symbolic import CALCULUS
from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.relations import Approx
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.precise.values import Point

_HAS_REGIONS = (sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign, sp.Le, sp.Lt, sp.Ge, sp.Gt)
_POINTS_BESIDE_A_PROOF = 6


class Trial:
    """What has been gathered stands, even if time runs out."""

    def __init__(self, relation: sp.Basic, domain: Domain, seconds: float) -> None:
        self.relation, self.domain, self.seconds = relation, domain, seconds
        self.comparisons: list[Comparison] = []
        self.argument: str | None = None
        self.effort = effort_for(relation)
        self.sampler = Sampler(relation, domain, self.effort.largest)
        self.constant = not (self.sampler.names or self.sampler.elements)
        self._names = sorted(written.names(relation))
        self._seen: set[frozenset[object]] = set()

    def run(self, proof_seconds: float) -> None:
        first = self.sampler.draw("simple")
        if self._fails_at([first, *self._draws("negative", "generic")], ordinary=True):
            return
        if self.constant and any(each.outcome is Outcome.CERTAIN for each in self.comparisons):
            return
        with attempt(1):
            self.argument = proving.quick_proof(self.relation, self.domain)
        if not self.argument and self._fails_in_depth():
            return
        most = _POINTS_BESIDE_A_PROOF if self.argument else self.effort.points
        if self._fails_at(islice(self._hard_points(first), most)) or self.argument:
            return
        with attempt(1), suppress(Exception):  # SymPy may fail on these numbers in any way.
            if self._fails_at_irrationals(first):
                return
        if proof_seconds and any(each.agrees for each in self.comparisons):
            with attempt(proof_seconds):
                self.argument = proving.sympy_proof(self.relation, self.domain)

    def _compare(self, point: Point, ladder: Sequence[int] = ()) -> Comparison:
        return compare(self.relation, point, ladder or self.effort.usual, self.domain.where_defined)

    def _fails_at(self, points: Iterable[Point], ordinary: bool = False) -> bool:
        for point in points:
            key = frozenset([*point.values.items(), point.data and point.data.seed])
            if key in self._seen:
                continue
            self._seen.add(key)
            with attempt(self.seconds if self.constant else self.seconds / 3):
                found = self._compare(point)
                unclear = found.outcome in (Outcome.TOO_CLOSE, Outcome.UNSETTLED)
                if unclear and ordinary and not found.point.method.estimated:
                    found = self._compare(point, self.effort.deep)
                # Far out, the sides of a strict inequality may well be too close to tell apart.
                if found.outcome is Outcome.TOO_CLOSE and not ordinary:
                    found = replace(found, outcome=Outcome.UNSETTLED)
                self.comparisons.append(found)
                if found.outcome is Outcome.DIFFER:
                    self._simplify_witness()
                    return True
        return False

    def _fails_in_depth(self) -> bool:
        """Look at the first point again with many more digits, for a gap that is tiny."""
        if not self.comparisons or self.effort.deep == self.effort.usual:
            return False
        with attempt(self.seconds / 2):
            found = self._compare(self.comparisons[0].point, self.effort.deep)
            if found.agrees or found.outcome in (Outcome.DIFFER, Outcome.DISPUTED):
                self.comparisons[0] = found
        return self.comparisons[0].outcome is Outcome.DIFFER

    def _simplify_witness(self) -> None:
        for name in () if is_estimated(self.relation) else self.sampler.names:
            simpler = map(self._compare, self.sampler.simpler(name, self.comparisons[-1].point))
            failing = (each for each in simpler if each.outcome is Outcome.DIFFER)
            self.comparisons[-1] = next(failing, self.comparisons[-1])

    def _fails_at_irrationals(self, base: Point) -> bool:
        if self.relation.has(*CALCULUS, sp.Indexed, Approx):
            return False
        for values in (v for name in self._names for v in self.sampler.irrational(name, base)):
            at = written.substitute(self.relation, {sp.Symbol(n): x for n, x in values.items()})
            # SymPy's arithmetic on numbers keeps sin(pi) an exact zero, and 0/0 undefined.
            exact = written.build(at.func, map(written.evaluated, at.args))
            found = compare(exact, Point({}), self.effort.usual, self.domain.where_defined)
            if found.outcome is Outcome.DIFFER:
                self.comparisons.append(replace(found, point=Point(values)))
                return True
        return False

    def _draws(self, *styles: str) -> Iterator[Point]:
        for style in () if self.constant else styles:
            with suppress(InputError):  # The first point has shown that the domain has some.
                yield self.sampler.draw(style)

    def _hard_points(self, base: Point) -> Iterator[Point]:
        sampler, names = self.sampler, self._names
        sweeps = [sampler.edges(name, base) for name in names]
        if not self.argument:
            sweeps += [sampler.landmarks(name, base) for name in names]
        yield from (point for points in zip_longest(*sweeps) for point in points if point)
        rounds = 1 if is_estimated(self.relation) else 3
        yield from self._draws(*["signed", "generic", "generic"] * rounds)
        if len(names) < 2:
            return
        for corner in self._draws(*["edge"] * 4 * min(len(names), 4)):
            yield corner
            yield from islice(sampler.landmarks(sampler.rng.choice(names), corner), 4)
        if self.relation.has(*_HAS_REGIONS):
            # A small region may lie where the landmarks of two variables meet.
            for one, other in islice(combinations(names, 2), 6):
                for point in islice(sampler.landmarks(one, base), 8):
                    yield from sampler.landmarks(other, point)
