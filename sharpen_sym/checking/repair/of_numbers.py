"""Search for the edits and conditions under which a refuted claim holds. Each is checked.

`find_repairs` offers three kinds, each from the method of `_Search` with that name:

- `regions`: `sqrt(x^2) = x` holds for x >= 0.
- `rewritings`: `(a + b)^2 = a^2 + a*b + b^2` holds with 2*a*b, and `pi ≈ 3.15` with 3.14.
- `special_values`: `(a + b)^2 = a^2 + b^2` holds for a = 0.

A new kind is a method that yields through `checked`, and a row in `find_repairs`. A new edit of a
formula goes in `slips`. Claims with O(...) get their proposals from `of_expansions`.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice

import sympy as sp
from flint import ctx

from sharpen_sym.checking.comparison import side_value
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.points.sampling import Sampler
from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.proof.symbolic import carry_out, informed, plain
from sharpen_sym.checking.repair.edit import Edit, material_of
from sharpen_sym.checking.repair.of_expansions import corrections
from sharpen_sym.checking.repair.search import ADDITIONS, EXCHANGES, EditableSide, stages
from sharpen_sym.errors import InputError
from sharpen_sym.expr.editable_trees import EditableTrees
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.breakpoints import landmarks
from sharpen_sym.numerics.evaluate import difference, holds, signs
from sharpen_sym.numerics.external import ask, sympy_may_fail
from sharpen_sym.numerics.values import NoValue, Point, Value, to_sympy
from sharpen_sym.numerics.work import attempt, spend
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Repair, Witness
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.nodes import SIGNS, Approx, Rounded
from sharpen_sym.symbolic.printing import as_text
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

_WORK_PER_EDIT = 3  # units of work here, for each of those that the search counts
_WORK_PER_NODE = 10  # to look for the landmarks of one symbol
_ROLES: dict[type, str] = {s.Terms: "the term ", s.Infix: "the factor ", s.Sup: "the exponent "}
_LONGEST_CONTEXT = 40
_NO_CONTEXT = s.Bracket | s.Listed | s.Signed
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
    with attempt(seconds), ctx.workprec(96):
        verdict = judge(claim, seconds=seconds)
        if verdict.witness is None:
            return []
        if verdict.claim is not None and verdict.claim.has(sp.Order):
            with suppress(NoValue):
                for relation, words in corrections(replace(claim, relation=verdict.claim)):
                    if judge(replace(claim, relation=relation), seconds=seconds).status.holds:
                        found.append(Repair(relation, words))
            return found
        search = _Search(replace(claim, relation=verdict.claim), verdict.witness)
        # Each kind, how many of it are wanted, and its share of the work.
        for repairs, most, share in (
            (search.regions(), 1, 0.2),
            (search.rewritings(verdict.value), 4, 0.7),
            (search.special_values(), 1, 0.2),
        ):
            with attempt(seconds * share), suppress(NoValue), sympy_may_fail():
                found.extend(islice(repairs, most))
    return found


def _key(relation: sp.Basic, conditions: tuple[sp.Basic, ...]) -> object:
    """The same for repairs that differ only in how they are written."""
    return relation.func, *map(written.evaluated, relation.args), conditions


class _Search:
    """The repairs of one claim, which the witness refutes.

    Repairs are written into `relation`, as the user gave it. `prepared` is the same in the form
    that can be evaluated.
    """

    def __init__(self, claim: Claim, witness: Witness) -> None:
        self.claim, self.relation = claim, claim.relation
        self.prepared, self.domain, _ = prepare(claim)
        sampler = Sampler(self.prepared, self.domain)
        # Coincidences are rare at generic points, and the last ones drawn have generic data.
        self.points = [sampler.draw("generic") for _ in range(5)][::-1]
        values = {name: side_value(x, Point({})) for name, x in witness.point.items()}
        self.witness = Point(values, self.points[0].data)
        free = written.names(self.relation) & values.keys()
        self.symbols = sorted(
            (s for s in self.relation.atoms(sp.Symbol) if s.name in free), key=str
        )
        self._verdicts: dict[object, bool] = {}
        self._offered: set[object] = set()

    def is_true(self, relation: sp.Basic, *conditions: sp.Basic) -> bool:
        key = _key(relation, conditions)
        if key not in self._verdicts:
            self._verdicts[key] = False
            with suppress(InputError):
                claim = Claim(relation, self.claim.domain.given(*conditions))
                self._verdicts[key] = judge(claim, seconds=2).status.holds
        return self._verdicts[key]

    def checked(self, relation: sp.Basic, words: str, *conditions: sp.Basic) -> Iterator[Repair]:
        """Yield the repair, if it is new and holds."""
        key = _key(relation, conditions)
        if key not in self._offered and self.is_true(relation, *conditions):
            self._offered.add(key)
            yield Repair(relation, words, conditions)

    def _has_value(self, *conditions: sp.Basic) -> bool:
        """Whether the left side has a value under the conditions.

        It is tried at negative arguments if they allow any, for there roots and logarithms fail.
        """
        point = Sampler(self.prepared, self.domain.given(*conditions)).draw("negative")
        return not isinstance(side_value(self.prepared.lhs, point), NoValue)

    def _lacks_value(self, end: sp.Basic) -> bool:
        with suppress(InputError):  # The end may lie outside the domain.
            return not self._has_value(end)
        return False

    def _restricted(self, *conditions: sp.Basic) -> Iterator[Repair]:
        """Yield the claim under these conditions, if it holds there.

        x >= 0 becomes x > 0 if the claim has no value at 0.
        """
        if all(holds(condition, self.witness) for condition in conditions):
            return  # The witness would still refute it.
        with suppress(InputError):
            # A closed condition that leaves only an end of the domain is no region.
            strict = [written.build(_STRICT.get(c.func, c.func), c.args) for c in conditions]
            ends = (sp.Eq(*c.args, evaluate=False) for c in conditions if c.func in _STRICT)
            if self._has_value(*strict) or self.domain.where_defined:
                if any(map(self._lacks_value, ends)):
                    conditions = tuple(strict)
                yield from self.checked(
                    self.relation, " and ".join(map(as_text, conditions)), *conditions
                )

    def _comparisons(
        self, heads: Iterable[type], pairs: list[tuple[sp.Expr, sp.Expr]]
    ) -> Iterator[Repair]:
        for head in heads:
            for pair in [*pairs, *combinations(self.symbols[:5], 2)]:
                yield from self._restricted(written.build(head, pair))

    def regions(self) -> Iterator[Repair]:
        pairs = []
        size = sum(1 for _ in written.nodes(self.prepared))
        for x in self.symbols:
            spend(_WORK_PER_NODE * size)
            marks = [
                to_sympy(m)
                for m in landmarks(self.prepared, x.name, self.witness)
                if m.height_bits() < 12
            ]
            pairs += [(x, mark) for mark in dict.fromkeys([sp.S.Zero, *marks[:3], sp.S.One])]
        # Weaker conditions come before stronger ones.
        yield from self._comparisons((sp.Ne, sp.Ge, sp.Le, sp.Gt, sp.Lt), pairs)
        yield from self._restricted(*(sp.Gt(x, 0, evaluate=False) for x in self.symbols))

    def special_values(self) -> Iterator[Repair]:
        if len(self.symbols) > 1:
            pairs = [(x, value) for value in (sp.S.One, sp.S.Zero) for x in self.symbols]
            yield from self._comparisons([sp.Eq], pairs)

    def rewritings(self, value: str | None) -> Iterator[Repair]:
        head, args = self.relation.func, self.relation.args
        if head in _OTHER_SIGNS:
            # Countless edits make an inequality true, so only its sign is varied.
            for other in _OTHER_SIGNS[head]:
                yield from self.checked(
                    written.build(other, args), f"{SIGNS[head]} is {SIGNS[other]}"
                )
            return
        if value is not None and not self.symbols:
            yield from self._digits(value)
        yield from self._edits()
        if head is sp.Eq:
            yield from self._missing_part()

    def _digits(self, value: str) -> Iterator[Repair]:
        """The right digits for a printed number, or ≈ for a decimal that is only rounded."""
        left, right = self.relation.args[:2]
        if isinstance(right, Rounded):
            yield from self.checked(
                Approx(left, better := right.like(value)), f"{right} is {better}"
            )
        elif right.is_Rational and right.q > 1 and 10**30 % right.q == 0:
            number = Rounded(str(sp.Float(right, 50)).rstrip("0"))
            yield from self.checked(Approx(left, number), f"= is ≈, for {number} is rounded")

    def _edits(self) -> Iterator[Repair]:
        trees = EditableTrees(*self.relation.args[:2])
        right, left = (_NumberSide(self, trees, position) for position in (1, 0))
        order, before = stages(right, left), set(self._offered)
        if written.names(self.relation.lhs) != written.names(self.relation.rhs):
            order.sort(key=lambda stage: stage != (right, EXCHANGES))  # It may have lost a symbol.
        for side, kinds in order:
            if kinds == ADDITIONS and self._offered - before:
                return  # These are many, and the least likely.
            for edit in side.fixes(kinds):
                yield from self.checked(side.edited(edit), side.describe(edit))

    def empty_ranges(self, side: sp.Expr) -> int:
        """How many of its sums and products have no terms, at any point tried."""
        ranges = (r for node in unfold(side).atoms(sp.Sum, sp.Product) for r in node.limits)
        tests = (sp.Lt(last, first, evaluate=False) for _, first, last in ranges)
        free = (test for test in tests if written.names(test) <= written.names(side))
        return sum(all(holds(test, point) for point in self.points) for test in free)

    def _value(self, side: sp.Expr, point: Point) -> Value | NoValue:
        if self.prepared != self.relation:
            # It is prepared beside the relation, whose sums show which symbols are data.
            (side, _), _, _ = prepare(Claim(sp.Tuple(side, self.relation)))
        return side_value(side, point)

    def target(self, side: sp.Expr) -> tuple[Point, Value] | None:
        """A point at which the side that stays has a value, and that value."""
        values = ((point, self._value(side, point)) for point in [*self.points, self.witness])
        return next(((point, x) for point, x in values if not isinstance(x, NoValue)), None)

    def meets(self, side: sp.Expr, point: Point, target: Value) -> bool:
        """A quick test at one point, which spares most edits the full check."""
        spend(300)
        with suppress(NoValue, KeyError), attempt(0.5):
            if not isinstance(value := self._value(side, point), NoValue):
                return self.relation.func is not sp.Eq or 0 in signs(difference(value, target))
        return False

    def _short_parts(self) -> Iterator[tuple[sp.Expr, type[sp.Basic], str]]:
        left, right = (
            informed(carry_out(side, self.domain), self.domain) for side in self.prepared.args
        )
        for part, head, role in ((left / right, sp.Mul, "factor"), (left - right, sp.Add, "term")):
            if sp.count_ops(part := plain(sp.simplify(part))) <= 4:
                yield part, head, role

    def _missing_part(self) -> Iterator[Repair]:
        """The ratio or the difference of the sides, if that is a single short term."""
        lhs, rhs = self.relation.args
        # SymPy's simplification can hang in C on long formulas or large numbers.
        largest = max((max(abs(n.p), n.q) for n in self.prepared.atoms(sp.Rational)), default=0)
        if (
            rhs.is_number
            or self.prepared.has(sp.Indexed)
            or sp.count_ops(self.prepared) > 60
            or largest > 1000
        ):
            return
        for part, head, role in ask(1, lambda: list(self._short_parts())) or ():
            if not part.is_Add:
                repaired = sp.Eq(lhs, written.build(head, [rhs, part]), evaluate=False)
                yield from self.checked(
                    repaired, f"the right side gains the {role} {as_text(part)}"
                )


class _NumberSide(EditableSide):
    """The left side of the claim, at `position` 0, or the right one at 1."""

    def __init__(self, search: _Search, trees: EditableTrees, position: int) -> None:
        node, other = trees.trees[position], trees.trees[1 - position]
        material = material_of(node, other, trees.resolver, has_arrays=False)
        symbols = [each for each in material.symbols if trees.expr(each).is_symbol]
        super().__init__(node, replace(material, symbols=symbols, is_thorough=True))
        self.search, self.trees, self.position = search, trees, position
        self.target = search.target(search.relation.args[1 - position])

    def spend(self, work: int) -> None:
        spend(_WORK_PER_EDIT * work)

    def edited(self, edit: Edit) -> sp.Basic:
        args = list(self.search.relation.args)
        args[self.position] = self.trees.expr(edit.side)
        return written.build(self.search.relation.func, args)

    def holds(self, edit: Edit, term: Term) -> bool:
        search, side = self.search, self.trees.expr(edit.side)
        if self.target is None or not search.meets(side, *self.target):
            return False
        before = search.relation.args[self.position]
        # Any result would pass with fewer printed digits, or with a sum that has no terms.
        if side.atoms(Rounded) != before.atoms(Rounded):
            return False
        if search.empty_ranges(side) > search.empty_ranges(before):
            return False
        return search.is_true(self.edited(edit))

    def describe(self, edit: Edit) -> str:
        where = ("left", "right")[self.position]
        old, new, parent = edit.narrowest
        if isinstance(parent, s.Applied) and old is parent.name and new is not None:
            call = parent.having(new, parent.bracket)
            return f"{self._text(parent)} on the {where} is {self._text(call)}"
        role = _ROLES.get(type(parent), "")
        if isinstance(parent, s.Sup) and old is not parent.script:
            role = ""
        if parent is None and new is not None:
            return f"the {where} side is {self._text(new)}"
        if new is None:
            is_repeated = [*self.node.walk()].count(old) > 1
            context = self._context(edit) if is_repeated else ""
            return f"{role}{self._text(old)}{context} on the {where} is dropped"
        return f"{role}{self._text(old)}{self._context(edit)} on the {where} is {self._text(new)}"

    def _context(self, edit: Edit) -> str:
        """The smallest whole expression around the change, if that is short."""
        old, _, parent = edit.narrowest
        if isinstance(parent, s.Fraction) and old is parent.bottom:
            return " in the denominator"
        around = (edit.node, *(node for node, _ in reversed(edit.path)))
        whole = (x for x in around if x is not old and not isinstance(x, _NO_CONTEXT))
        texts = (self._text(node) for node in whole)
        text = next(texts, "")
        return f" in {text}" if 0 < len(text) <= _LONGEST_CONTEXT else ""

    def _text(self, node: Node) -> str:
        return as_text(self.trees.expr(node))
