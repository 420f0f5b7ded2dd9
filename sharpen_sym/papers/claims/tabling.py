"""A small joint table, with the independences that are assumed and no others."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from itertools import product
from math import prod

from flint import arb

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import JointTable, coincide
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Undefined
from sharpen_sym.papers.claims.small_draws import SmallDraws
from sharpen_sym.papers.claims.stipulations import Independence, covers

_MOST_ROWS, _ENOUGH_ROWS = 260, 16
_WEIGHTS = ((1, 1, 0), (1, 2), (1, 1, 2, 0), (1, 2, 3), (1, 1, 30, 0), (1, 4, 20), (1, 2000))
_ODDS = (1, 1, 1, 2, 3, 5, 8, 12, 20, 40, 100, 1000, 10**5, 10**9)  # against a rare outcome
_MOST_VALUES = {1: 40, 2: 8}  # by the number of variables
Rows = dict[tuple[int, ...], Fraction]  # For each variable, which of its values it has.


class Tabling:
    def __init__(self, draws: SmallDraws, variables: Sequence[Term]) -> None:
        self.draws, self.statements = draws, draws.situation.said.independences
        self.order = sorted(variables, key=self._precedence)
        self.weights = _WEIGHTS[
            draws.seed % 2 if draws.is_simple else draws.choose("weights", len(_WEIGHTS))
        ]
        # A strict inequality often fails only for constants, or for independent variables.
        is_degenerate = draws.situation.is_strict and draws.seed >= 4
        self.has_constants = is_degenerate and draws.seed % 6 == 5
        self.is_product = is_degenerate and draws.seed % 6 == 4
        # Bounds on a tail are tight for one rare outcome, or for two that mirror each other.
        self.is_mirrored = draws.is_extreme and draws.choose("mirrored", 3) == 0
        self.rows: Rows = {(): Fraction(1)}
        self.counts: dict[Term, int] = {}
        tied = sum(map(self._is_named, self.order))
        for position, variable in enumerate(self.order):
            self._branch(position, variable)
            if position + 1 == tied:
                self._interact()

    def _is_named(self, variable: Term) -> bool:
        return any(s.group_of(variable) or _is_given(s, variable) for s in self.statements)

    def _precedence(self, variable: Term) -> tuple[object, ...]:
        is_given = any(_is_given(each, variable) for each in self.statements)
        luck = self.draws.pick(f"place {variable.stem}") * self._is_named(variable)
        return not self._is_named(variable), not is_given, luck, repr(variable)

    def name(self, variable: Term) -> str:
        """Variables that are identically distributed have one name, and so the same draws."""
        for k, statement in enumerate(self.statements):
            if statement.identical and (found := statement.group_of(variable)):
                names = statement.groups[found[0]]
                return f"copy {k} {[covers(name, variable) for name in names]}"
        return repr(variable)

    def _count(self, variable: Term) -> int:
        """How many values it has."""
        draws, situation, seed = self.draws, self.draws.situation, self.draws.seed
        # A random vector has a covariance of full rank only if it has enough of them.
        is_spread = seed % 4 >= 2 or any(e.left.has(t.Covariance) for e in situation.said.equations)
        if variable.stem in draws.setting.shapes.ranks and is_spread:
            return situation.length(variable, draws.wholes) + 1 + seed % 2
        if (
            variable.stem in situation.events
            or len(self.order) > 4
            or seed < 4
            or draws.recipe.size
        ):
            return 2
        if draws.is_extreme:
            return 3 if self.is_mirrored or seed % 5 == 3 else 2
        is_wide = not draws.is_simple and seed % 5 == 3
        most = _MOST_VALUES.get(len(self.order), 3) if is_wide else 3 + (len(self.order) < 3)
        return 2 + draws.choose(f"{self.name(variable)} count", most - 1)

    def _branch(self, position: int, variable: Term) -> None:
        draws, name = self.draws, self.name(variable)
        count = self.counts[variable] = self._count(variable)
        parents = [
            k
            for k, earlier in enumerate(self.order[:position])
            if not (self.is_product or any(s.parts(earlier, variable) for s in self.statements))
        ]
        is_constant = self.has_constants and draws.choose(f"{name} is constant", 3) > 0
        is_determined = len(self.rows) > _ENOUGH_ROWS and not self._is_named(variable)
        is_copy = parents and not draws.is_simple and draws.choose(f"{name} is a copy", 5) == 0
        branched: Rows = {}
        for row, mass in self.rows.items():
            key = f"{name} given {[row[k] for k in parents]}"
            weights = self._weights(key, count, may_vanish=bool(parents))
            if is_constant:
                weights = [Fraction(k == draws.choose(name, count)) for k in range(count)]
            elif is_copy or is_determined or not any(weights):
                only = row[parents[-1]] % count if is_copy else draws.choose(key, count)
                weights = [Fraction(k == only) for k in range(count)]
            branched |= {(*row, k): mass * w / sum(weights) for k, w in enumerate(weights) if w}
        if len(branched) > _MOST_ROWS:
            raise Undefined("the joint table is too large")
        self.rows = branched

    def _weights(self, key: str, count: int, may_vanish: bool) -> list[Fraction]:
        draws = self.draws
        if draws.is_extreme:
            common = 1 if self.is_mirrored else draws.choose(f"{key} common", count)
            odds = _ODDS[draws.choose(f"{key} odds", len(_ODDS))]
            weights = [odds if k == common else 1 for k in range(count)]
        else:
            options = [each for each in self.weights if each or may_vanish]
            weights = [options[draws.choose(f"{key} {k}", len(options))] for k in range(count)]
        shifted = [Fraction(weight) for weight in weights]
        for k in [1] if self.is_mirrored else range(1, count):
            shift = draws.shift(f"{key} weight {k}")
            factor = 1 + abs(Fraction(int(shift.p), int(shift.q)))
            shifted[k] *= factor if shift > 0 else 1 / factor
        return shifted

    def _interact(self) -> None:
        """Variables that are independent in pairs may still depend on each other all together."""
        named = self.order[: len(next(iter(self.rows)))]
        if any(all(s.group_of(v) or _is_given(s, v) for v in named) for s in self.statements):
            return
        corners = [*product((0, 1), repeat=len(named))]
        shift = min(self.rows.get(corner, Fraction(0)) for corner in corners)
        for corner in corners if shift else ():
            self.rows[corner] += shift * (-1) ** sum(corner)
        self.rows = {row: mass for row, mass in self.rows.items() if mass}

    def table(self, size: Callable[[t.Stem], tuple[int, int]]) -> JointTable:
        columns = {}
        for position, variable in enumerate(self.order):
            values = self._values(variable, size(variable.stem))
            columns[variable] = [values[row[position]] for row in self.rows]
        return JointTable(columns, self._masses)

    def _values(self, variable: Term, shape: tuple[int, int]) -> list[Quantity]:
        if variable.stem in self.draws.situation.events and shape == (1, 1):
            return [arb(0), arb(1)]
        found: list[Quantity] = []
        for k in range(self.counts[variable]):
            keys = (f"{self.name(variable)} value {k} {again}" for again in range(4))
            for value in (self.draws.outcome(variable.stem, key, shape) for key in keys):
                if not any(coincide(value, other) for other in found):
                    break
            else:
                value = balls.like(value, [each + k for each in balls.entries(value)])
            found.append(value)
        if self.is_mirrored and len(found) == 3 and shape == (1, 1):
            found[1] = balls.number(balls.add(found[0], found[2])) / 2
        return found

    def _masses(self, law: Term | None) -> list[arb]:
        if law is t.JOINT:
            return [arb(mass.numerator) / mass.denominator for mass in self.rows.values()]
        weights = [1 + self.draws.choose(f"{law!r} {row}", 4) for row in self.rows]
        return [arb(weight) / sum(weights) for weight in weights]

    def is_faithful(self, table: JointTable) -> bool:
        """Whether each statement holds, once the values are final."""
        return all(self._meets(statement, table) for statement in self.statements)

    def _meets(self, statement: Independence, table: JointTable) -> bool:
        def seen(variables: Sequence[Term]) -> list[Hashable]:
            columns = [table.columns[variable] for variable in variables]
            return [
                tuple(_rounded(x) for column in columns for x in balls.entries(column[k]))
                for k in range(len(self.rows))
            ]

        def law(*columns: list[Hashable]) -> dict[tuple[Hashable, ...], Fraction]:
            masses: dict[tuple[Hashable, ...], Fraction] = defaultdict(Fraction)
            for mass, *outcome in zip(self.rows.values(), *columns, strict=True):
                masses[tuple(outcome)] += mass
            return masses

        places = {v: statement.group_of(v) for v in self.order}
        given = seen([v for v in self.order if _is_given(statement, v)])
        groups = [seen([v for v in places if places[v] == p]) for p in {*places.values()} - {None}]
        base, singles = law(given), [law(given, group) for group in groups]
        if (
            statement.identical
            and len(statement.groups[0]) == 1
            and any(s != singles[0] for s in singles)
        ):
            return False
        return all(
            mass * base[(c,)] ** (len(groups) - 1)
            == prod(single[c, value] for single, value in zip(singles, values, strict=True))
            for (c, *values), mass in law(given, *groups).items()
        )


def _rounded(value: arb) -> str:
    return "0" if value.contains(0) else f"{float(value):.14g}"


def _is_given(statement: Independence, variable: Term) -> bool:
    return any(covers(name, variable) for name in statement.given)
