"""Build a small joint table, with the independences that are assumed and no others.

The variables are added one at a time. Each row splits into one for each value of the new variable,
with weights that depend on all the earlier variables that it is not assumed independent of.

With two variables, `rows` may be {(0, 0): 1/4, (0, 1): 1/4, (1, 0): 1/2}. The key (1, 0) is the
outcome in which the first variable of `order` takes its value number 1, and the second its value
number 0. `table` draws the values themselves. A *statement* is one assumed independence.

All choices come from `draws`, and are fixed by its seed and a key: `choose(key, n)` is a number
below n, and `pick(key)` a large one. Its `regimes` are switches that the seed sets. The first few
seeds are `simplest`, with two values for each variable, and the first dozen `simple`, with small
weights. An *extreme* table has rare outcomes. `recipe.size`, if set, is a large sample size. To add
a kind of table, add a switch to `small_draws.Regimes`, and test it in `_count` or `_add_variable`.
"""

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
# A table draws its weights from one of these sets. A weight of 0 removes an outcome.
_WEIGHTS = ((1, 1, 0), (1, 2), (1, 1, 2, 0), (1, 2, 3), (1, 1, 30, 0), (1, 4, 20), (1, 2000))
_ODDS = (1, 1, 1, 2, 3, 5, 8, 12, 20, 40, 100, 1000, 10**5, 10**9)  # against a rare outcome
_MOST_VALUES = {1: 40, 2: 8}  # by the number of variables
Rows = dict[tuple[int, ...], Fraction]  # For each variable, which of its values it has.


class TableBuilder:
    """The masses of a table. `table` gives the variables their values."""

    def __init__(self, draws: SmallDraws, variables: Sequence[Term]) -> None:
        self.draws, self.statements = draws, draws.situation.assumed.independences
        regimes = draws.regimes
        self.order = sorted(variables, key=self._precedence)
        choice = draws.seed % 2 if regimes.simple else draws.choose("weights", len(_WEIGHTS))
        self.weights = _WEIGHTS[choice]
        # A strict inequality often fails only for constants, or for independent variables.
        self.has_constants = draws.situation.is_strict and regimes.constant_variables
        self.is_product = draws.situation.is_strict and regimes.independent_variables
        # Bounds on a tail are tight for one rare outcome, or for two that mirror each other.
        self.is_mirrored = draws.is_extreme and draws.choose("mirrored", 3) == 0
        self.rows: Rows = {(): Fraction(1)}
        self.counts: dict[Term, int] = {}
        constrained = [each for each in self.order if self._is_constrained(each)]
        for position, variable in enumerate(self.order):
            self._add_variable(position, variable)
            if position + 1 == len(constrained):
                self._add_interaction(constrained)

    def _is_constrained(self, variable: Term) -> bool:
        return any(statement.mentions(variable) for statement in self.statements)

    def _precedence(self, variable: Term) -> tuple[int, int, str]:
        """Those that are given come first, then the others that a statement mentions."""
        place = self.draws.pick(f"place {variable.stem}")
        if any(statement.is_given(variable) for statement in self.statements):
            return 0, place, repr(variable)
        if self._is_constrained(variable):
            return 1, place, repr(variable)
        return 2, 0, repr(variable)

    def _name(self, variable: Term) -> str:
        """The key of its draws, which identically distributed variables share."""
        for k, statement in enumerate(self.statements):
            if statement.identical and (group := statement.group_of(variable)):
                position, _ = group
                return f"copy {k} {[covers(name, variable) for name in statement.groups[position]]}"
        return repr(variable)

    def _count(self, variable: Term) -> int:
        """How many values it has."""
        draws, situation, regimes = self.draws, self.draws.situation, self.draws.regimes
        # A random vector has a covariance of full rank only if it has enough of them.
        has_covariance = any(each.left.has(t.Covariance) for each in situation.assumed.equations)
        is_vector = variable.stem in draws.setting.shapes.ranks
        if is_vector and (regimes.full_rank_covariances or has_covariance):
            return situation.length(variable, draws.wholes) + 1 + draws.seed % 2
        is_large = len(self.order) > 4 or draws.recipe.size
        if variable.stem in situation.events or regimes.simplest or is_large:
            return 2
        if draws.is_extreme:
            return 3 if self.is_mirrored or regimes.many_values else 2
        if regimes.many_values and not regimes.simple:
            most = _MOST_VALUES.get(len(self.order), 3)
        else:
            most = 4 if len(self.order) < 3 else 3
        return 2 + draws.choose(f"{self._name(variable)} count", most - 1)

    def _parents(self, position: int, variable: Term) -> list[int]:
        """The positions of the earlier variables on which this one may depend."""
        if self.is_product:
            return []
        return [
            k
            for k, earlier in enumerate(self.order[:position])
            if not any(statement.separates(earlier, variable) for statement in self.statements)
        ]

    def _add_variable(self, position: int, variable: Term) -> None:
        draws, name = self.draws, self._name(variable)
        count = self.counts[variable] = self._count(variable)
        parents = self._parents(position, variable)
        is_constant = self.has_constants and draws.choose(f"{name} is constant", 3) > 0
        is_determined = len(self.rows) > _ENOUGH_ROWS and not self._is_constrained(variable)
        is_copy = parents and not draws.regimes.simple and draws.choose(f"{name} is a copy", 5) == 0
        rows: Rows = {}
        for row, mass in self.rows.items():
            key = f"{name} given {[row[k] for k in parents]}"
            weights = self._weights(key, count, may_vanish=bool(parents))
            if is_constant:
                rows[*row, draws.choose(name, count)] = mass
            elif is_copy:
                rows[*row, row[parents[-1]] % count] = mass
            elif is_determined or not any(weights):
                rows[*row, draws.choose(key, count)] = mass
            else:
                rows |= {(*row, k): mass * w / sum(weights) for k, w in enumerate(weights) if w}
        if len(rows) > _MOST_ROWS:
            raise Undefined("the joint table is too large")
        self.rows = rows

    def _weights(self, key: str, count: int, may_vanish: bool) -> list[Fraction]:
        """The weights of a variable's values in one row."""
        draws = self.draws
        if draws.is_extreme:
            common = 1 if self.is_mirrored else draws.choose(f"{key} common", count)
            odds = _ODDS[draws.choose(f"{key} odds", len(_ODDS))]
            weights = [odds if k == common else 1 for k in range(count)]
        else:
            options = [each for each in self.weights if each or may_vanish]
            weights = [options[draws.choose(f"{key} {k}", len(options))] for k in range(count)]
        # The search for a counterexample may move a weight: a shift of ±1 doubles or halves it.
        shifted = [Fraction(weight) for weight in weights]
        for k in [1] if self.is_mirrored else range(1, count):
            shift = draws.shift(f"{key} weight {k}")
            factor = 1 + abs(Fraction(int(shift.p), int(shift.q)))
            shifted[k] *= factor if shift > 0 else 1 / factor
        return shifted

    def _add_interaction(self, variables: list[Term]) -> None:
        """Let variables that are independent in pairs still depend on each other all together."""
        if any(all(map(statement.mentions, variables)) for statement in self.statements):
            return
        # Move mass between the outcomes of even and odd parity. The moves cancel when any one
        # variable is summed out, so every smaller set of variables keeps its distribution.
        corners = [*product((0, 1), repeat=len(variables))]
        shift = min(self.rows.get(corner, Fraction(0)) for corner in corners)
        if shift:
            for corner in corners:
                self.rows[corner] += shift * (-1) ** sum(corner)
        self.rows = {row: mass for row, mass in self.rows.items() if mass}

    def table(self, size: Callable[[t.Stem], tuple[int, int]]) -> JointTable:
        columns = {}
        for position, variable in enumerate(self.order):
            values = self._values(variable, size(variable.stem))
            columns[variable] = [values[row[position]] for row in self.rows]
        return JointTable(columns, self._masses)

    def _values(self, variable: Term, shape: tuple[int, int]) -> list[Quantity]:
        """Its values. One that coincides with an earlier one is drawn again, or else moved."""
        if variable.stem in self.draws.situation.events and shape == (1, 1):
            return [arb(0), arb(1)]
        found: list[Quantity] = []
        for k in range(self.counts[variable]):
            keys = (f"{self._name(variable)} value {k} {again}" for again in range(4))
            for value in (self.draws.outcome(variable.stem, key, shape) for key in keys):
                if not any(coincide(value, other) for other in found):
                    break
            else:
                value = balls.like(value, [each + k for each in balls.entries(value)])
            found.append(value)
        if self.is_mirrored and len(found) == 3 and shape == (1, 1):
            found[1] = balls.number(balls.add(found[0], found[2])) / 2
        return found

    def _masses(self, distribution: Term | None) -> list[arb]:
        if distribution is t.JOINT:
            return [arb(mass.numerator) / mass.denominator for mass in self.rows.values()]
        # Another distribution on the same outcomes, such as the q beside a p, has free masses.
        weights = [1 + self.draws.choose(f"{distribution!r} {row}", 4) for row in self.rows]
        return [arb(weight) / sum(weights) for weight in weights]

    def meets_assumptions(self, table: JointTable) -> bool:
        """Whether each statement holds, once the values are final."""
        return all(self._meets(statement, table) for statement in self.statements)

    def _meets(self, statement: Independence, table: JointTable) -> bool:
        given = self._outcomes(table, [*filter(statement.is_given, self.order)])
        members = defaultdict(list)
        for variable in self.order:
            if group := statement.group_of(variable):
                members[group].append(variable)
        groups = [self._outcomes(table, variables) for variables in members.values()]
        of_given = self._marginal(given)
        of_each = [self._marginal(given, group) for group in groups]
        must_be_alike = statement.identical and len(statement.groups[0]) == 1
        if must_be_alike and any(marginal != of_each[0] for marginal in of_each):
            return False
        # p(c, x, y, ...) p(c)^(k - 1) = p(c, x) p(c, y) ..., for k groups
        for (c, *values), mass in self._marginal(given, *groups).items():
            factors = (marginal[c, x] for marginal, x in zip(of_each, values, strict=True))
            if mass * of_given[(c,)] ** (len(groups) - 1) != prod(factors):
                return False
        return True

    def _outcomes(self, table: JointTable, variables: Sequence[Term]) -> list[Hashable]:
        """For each row, the values of these variables, in a form that can be compared."""
        columns = [table.columns[variable] for variable in variables]
        return [
            tuple(_rounded(x) for column in columns for x in balls.entries(column[k]))
            for k in range(len(self.rows))
        ]

    def _marginal(self, *outcomes: list[Hashable]) -> dict[tuple[Hashable, ...], Fraction]:
        masses: dict[tuple[Hashable, ...], Fraction] = defaultdict(Fraction)
        for mass, *outcome in zip(self.rows.values(), *outcomes, strict=True):
            masses[tuple(outcome)] += mass
        return masses


def _rounded(value: arb) -> str:
    return "0" if value.contains(0) else f"{float(value):.14g}"
