"""Search for the edits and conditions under which a refuted claim holds. Each is checked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import sympy as sp
from flint import ctx

from sharpen_sym.checking.budget import attempt
from sharpen_sym.checking.comparison import side_value
from sharpen_sym.checking.edits import edits
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.sampling import Sampler
from sharpen_sym.checking.symbolic import carry_out, informed, plain
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import as_text
from sharpen_sym.model.relations import SIGNS, Approx, Proportional, Rounded
from sharpen_sym.model.verdict import Repair, Verdict
from sharpen_sym.precise.evaluate import difference, holds, signs
from sharpen_sym.precise.integrals import is_estimated
from sharpen_sym.precise.landmarks import landmarks
from sharpen_sym.precise.values import NoValue, Point, to_sympy

MOST_REPAIRS = 5
_STRICT = {sp.Ge: sp.Gt, sp.Le: sp.Lt}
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
            # SymPy may fail on an edit in any way; the repairs found so far still stand.
            with attempt(seconds * (0.7 if most > 1 else 0.2)), suppress(Exception):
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
        self.confirmed = False  # whether the repair that was tried last holds
        assert verdict.witness
        values = {name: side_value(x, Point({})) for name, x in verdict.witness.point.items()}
        self.witness = Point(values, self.points[0].data)
        free = written.names(self.relation) & values.keys()
        self.symbols = sorted(
            {s for s in self.relation.atoms(sp.Symbol) if s.name in free}, key=str
        )

    def confirms(self, repair: Repair) -> bool:
        self.confirmed = False
        with suppress(InputError):
            domain = self.claim.domain.given(*repair.conditions)
            self.confirmed = judge(Claim(repair.claim, domain), seconds=2).status.holds
        return self.confirmed

    def _restricted(self, *conditions: sp.Basic) -> Iterator[Repair]:
        if all(holds(condition, self.witness) for condition in conditions):
            return
        with suppress(InputError):
            # A closed condition that leaves only an end of the domain is no region.
            strict = [written.build(_STRICT.get(c.func, c.func), c.args) for c in conditions]
            point = Sampler(self.prepared, self.domain.given(*strict)).draw("negative")
            if self.domain.where_defined or not isinstance(
                side_value(self.prepared.lhs, point), NoValue
            ):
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
                yield from self._restricted(head(x, mark, evaluate=False))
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
        yield from self._edits()
        if isinstance(relation, sp.Eq):
            yield from self._missing_part()

    def _numbers(self) -> Iterator[Repair]:
        """The right digits for a printed number, or ≈ for a decimal that is only rounded."""
        left, right = self.relation.args[:2]
        if self.verdict.value is None or self.symbols:
            return
        if isinstance(right, Rounded):
            yield Repair(
                Approx(left, better := right.like(self.verdict.value)), f"{right} is {better}"
            )
        elif (
            isinstance(self.relation, sp.Eq)
            and right.is_Rational
            and right.q > 1
            and 10**30 % right.q == 0
        ):
            number = Rounded(str(sp.Float(right, 50)).rstrip("0").rstrip("."))
            yield Repair(Approx(left, number), f"= is ≈, for {number} is rounded")

    def _screen(self, other: sp.Expr) -> tuple[Point, object] | None:
        """A generic point at which the side that stays has a value."""
        values = ((point, side_value(other, point)) for point in [*self.points, self.witness])
        return next(((p, v) for p, v in values if not isinstance(v, NoValue)), None)

    def _edits(self) -> Iterator[Repair]:
        sides = self.relation.args[:2]
        slow = [is_estimated(side) for side in sides]
        # The right side is the newer line, so the slip is more likely there.
        handicap = [3 + 2 * (slow[0] > slow[1]), 0]
        found = [
            (e.cost + handicap[i], e, i) for i in (1, 0) for e in edits(sides[i], self.symbols)
        ]
        screens = [self._screen(self._opened(side)) for side in sides[::-1]]
        # Many edits make an inequality true, so only the smallest are worth showing.
        cheapest = 100 if isinstance(self.relation, sp.Eq | Approx | Proportional) else -2
        for cost, edit, index in sorted(found, key=lambda each: each[0])[:6_000]:
            if cost > cheapest + 3:
                return
            changed = list(self.relation.args)
            changed[index] = edit.site.put(edit.new)
            if self._passes(changed[index], screens[index]):
                description = edit.describe(("left", "right")[index])
                yield Repair(written.build(self.relation.func, changed), description)
                cheapest = min(cheapest, cost) if self.confirmed else cheapest

    def _opened(self, side: sp.Expr) -> sp.Expr:
        """A side in the form that is evaluated."""
        return (
            side
            if self.prepared == self.relation
            else prepare(Claim(sp.Tuple(side, self.relation)))[0][0]
        )

    def _passes(self, side: sp.Expr, screen: tuple[Point, object] | None) -> bool:
        """A quick test at one point, which spares most edits the full check."""
        with suppress(NoValue, KeyError), attempt(0.5):
            if screen and not isinstance(
                value := side_value(self._opened(side), screen[0]), NoValue
            ):
                return not isinstance(self.relation, sp.Eq) or 0 in signs(
                    difference(value, screen[1])
                )
        return False

    def _missing_part(self) -> Iterator[Repair]:
        """The ratio or the difference of the sides, if that is a single short term."""
        # SymPy's simplification can hang in C on long formulas or large numbers.
        numbers = (max(abs(n.p), n.q) for n in self.prepared.atoms(sp.Rational))
        if (
            self.prepared.has(sp.Indexed)
            or sp.count_ops(self.prepared) > 60
            or max(numbers, default=0) > 1000
        ):
            return
        lhs, rhs = self.relation.args
        left, right = (
            informed(carry_out(side, self.domain), self.domain) for side in self.prepared.args
        )
        for part, join, words in (
            (left / right, written.multiply, "factor"),
            (left - right, written.add, "term"),
        ):
            part = plain(sp.simplify(part))
            if (
                sp.count_ops(part) <= 4
                and part.is_finite is not False
                and not (part.is_Add or part.has(sp.nan) or rhs.is_number)
            ):
                yield Repair(
                    sp.Eq(lhs, join(rhs, part), evaluate=False),
                    f"the right side gains the {words} {as_text(part)}",
                )
