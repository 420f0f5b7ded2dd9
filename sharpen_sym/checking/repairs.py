"""Search for the edits and conditions under which a refuted claim holds. Each is checked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, islice

import sympy as sp
from flint import ctx

from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.comparison import side_value
from sharpen_sym.checking.edits import edits
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.sampling import Sampler
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import as_text
from sharpen_sym.model.relations import SIGNS, Approx, Proportional, Rounded
from sharpen_sym.model.verdict import Repair, Verdict
from sharpen_sym.precise.evaluate import HOLDS_FOR, difference, holds, signs
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.precise.landmarks import landmarks
from sharpen_sym.precise.values import NoValue, Point, ball, rational, to_sympy

MOST_REPAIRS = 5
_OTHER_SIGNS = {
    sp.Lt: (sp.Le, sp.Gt, sp.Ge),
    sp.Gt: (sp.Ge, sp.Lt, sp.Le),
    sp.Le: (sp.Ge,),
    sp.Ge: (sp.Le,),
}


def find_repairs(claim: Claim, seconds: float = 5) -> list[Repair]:
    """Best first: a region in which it holds, then small edits, then special values."""
    found: list[Repair] = []
    seen: set[object] = set()
    with attempt(seconds), ctx.workprec(96):
        verdict = judge(claim, seconds=seconds)
        if verdict.witness is None:
            return []
        search = _Search(replace(claim, relation=verdict.claim), verdict)
        for group, most in (
            (search.regions(), 1),
            (search.rewritings(), 4),
            (search.special_values(), 1),
        ):
            with attempt(seconds * (0.7 if most > 1 else 0.2)):
                limit = len(found) + most
                for repair in group:
                    key = (
                        *map(written.evaluated, repair.claim.args),
                        repair.claim.func,
                        repair.conditions,
                    )
                    if key not in seen and search.confirms(repair):
                        found.append(repair)
                    seen.add(key)
                    if len(found) == limit:
                        break
    return found[:MOST_REPAIRS]


class _Search:
    def __init__(self, claim: Claim, verdict: Verdict) -> None:
        self.claim, self.verdict, self.relation = claim, verdict, claim.relation
        self.prepared, self.domain, _ = prepare(claim)
        sampler = Sampler(self.prepared, self.domain)
        styles = ("simple", "signed", "generic", "generic", "generic")
        self.points = [sampler.draw(style) for style in styles][::-1]
        assert verdict.witness
        values = {name: side_value(x, Point({})) for name, x in verdict.witness.point.items()}
        self.witness = Point(values, self.points[0].data)
        free = written.names(self.relation) & values.keys()
        self.symbols = sorted(
            {s for s in self.relation.atoms(sp.Symbol) if s.name in free}, key=str
        )

    def confirms(self, repair: Repair) -> bool:
        with suppress(InputError):
            domain = self.claim.domain.given(*repair.conditions)
            return judge(Claim(repair.claim, domain), seconds=2).status.holds
        return False

    def _restricted(self, *conditions: sp.Basic) -> Iterator[Repair]:
        if not all(holds(condition, self.witness) for condition in conditions):
            yield Repair(self.relation, " and ".join(map(as_text, conditions)), conditions)

    def regions(self) -> Iterator[Repair]:
        """Weaker conditions come before stronger ones."""
        marks = {}
        for x in self.symbols:
            others = Point(
                {n: v for n, v in self.witness.values.items() if n != x.name}, self.witness.data
            )
            found = [m for m in landmarks(self.prepared, x.name, others) if m.height_bits() < 12]
            marks[x] = [*dict.fromkeys([sp.S.Zero, *map(to_sympy, found[:3]), sp.S.One])]
        for head in (sp.Ne, sp.Ge, sp.Le, sp.Gt, sp.Lt):
            pairs = [(x, mark) for x in self.symbols for mark in marks[x]]
            for x, mark in [*pairs, *combinations(self.symbols[:5], 2)]:
                condition = head(x, mark, evaluate=False)
                # A closed condition that leaves only an end of the domain is no region.
                with suppress(InputError):
                    strict = {sp.Ge: sp.Gt, sp.Le: sp.Lt}.get(head, head)(x, mark, evaluate=False)
                    Sampler(self.prepared, self.domain.given(strict)).draw("simple")
                    yield from self._restricted(condition)
        if len(self.symbols) > 1:
            yield from self._restricted(*(sp.Gt(x, 0, evaluate=False) for x in self.symbols))

    def special_values(self) -> Iterator[Repair]:
        pairs = [(x, value) for value in (sp.S.One, sp.S.Zero) for x in self.symbols]
        for x, value in (
            [*pairs, *combinations(self.symbols[:5], 2)] if len(self.symbols) > 1 else ()
        ):
            yield from self._restricted(sp.Eq(x, value, evaluate=False))

    def rewritings(self) -> Iterator[Repair]:
        relation = self.relation
        for head in _OTHER_SIGNS.get(relation.func, ()):
            yield Repair(
                written.build(head, relation.args), f"{SIGNS[relation.func]} is {SIGNS[head]}"
            )
        yield from self._numbers()
        if relation.func is sp.Eq or (isinstance(relation, Proportional)):
            yield from self._edits()
            yield from self._factor()

    def _numbers(self) -> Iterator[Repair]:
        """The right digits for a printed number, or ≈ for a decimal that is only rounded."""
        left, right = self.relation.args[:2]
        if self.verdict.value is None or self.symbols:
            return
        value = sp.Float(self.verdict.value, 50)
        if isinstance(right, Rounded):
            yield Repair(
                Approx(left, better := right.like(self.verdict.value)), f"{right} is {better}"
            )
        elif (
            isinstance(self.relation, sp.Eq)
            and right.is_Rational
            and 10**30 % right.q == 0
            and value
        ):
            number = Rounded(str(sp.Float(right, 50)).rstrip("0").rstrip("."))
            yield Repair(Approx(left, number), f"= is ≈, for {number} is rounded")

    def _screen(self, other: sp.Expr) -> tuple[Point, object] | None:
        """A generic point at which the side that stays has a value."""
        values = ((point, side_value(other, point)) for point in [*self.points, self.witness])
        return next(((p, v) for p, v in values if not isinstance(v, NoValue)), None)

    def _edits(self) -> Iterator[Repair]:
        sides = self.relation.args[:2]
        found = [(edit, index) for index in (1, 0) for edit in edits(sides[index], self.symbols)]
        slow = [is_estimated(side) for side in sides]
        found.sort(
            key=lambda each: each[0].cost + 3 * (each[1] == 0) + 4 * slow[each[1]] * (not all(slow))
        )
        screens = [self._screen(self._opened(side)) for side in sides[::-1]]
        for edit, index in islice(found, 6_000):
            changed = list(self.relation.args)
            changed[index] = edit.site.put(edit.new)
            if isinstance(self.relation, Proportional) or self._passes(
                changed[index], screens[index]
            ):
                yield Repair(
                    written.build(self.relation.func, changed),
                    edit.describe(("left", "right")[index]),
                )

    def _opened(self, side: sp.Expr) -> sp.Expr:
        return (
            side
            if self.prepared == self.relation
            else prepare(Claim(sp.Tuple(side, self.relation)))[0][0]
        )

    def _passes(self, side: sp.Expr, screen: tuple[Point, object] | None) -> bool:
        if screen is None:
            return False
        with suppress(NoValue, KeyError), attempt(0.5) if is_estimated(side) else suppress():
            value = side_value(self._opened(side), screen[0])
            return not isinstance(value, NoValue) and bool(
                signs(difference(value, screen[1])) & HOLDS_FOR[sp.Eq]
            )
        return False

    def _factor(self) -> Iterator[Repair]:
        """The ratio or the difference of the sides, if it is a simple number."""
        left, right = (side_value(side, self.points[0]) for side in self.prepared.args[:2])
        if (
            isinstance(left, NoValue)
            or isinstance(right, NoValue)
            or not isinstance(self.relation, sp.Eq)
        ):
            return
        lhs, rhs = self.relation.args
        for value, join, words in (
            (ball(left) / ball(right), written.multiply, "multiplied by"),
            (ball(left) - ball(right), written.add, "increased by"),
        ):
            if value.is_finite() and 1e-4 < abs(value) < 1e6:
                centre = rational(value)
                number = sp.Rational(Fraction(int(centre.p), int(centre.q)).limit_denominator(1000))
                yield Repair(
                    sp.Eq(lhs, join(rhs, number), evaluate=False),
                    f"the right side is {words} {number}",
                )
