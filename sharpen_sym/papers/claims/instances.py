"""Worlds in which all the assumptions of a lone claim are true."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product

from flint import arb

from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import NoColumn, Unmet
from sharpen_sym.checking.worlds.frame import Frame, Work, World
from sharpen_sym.checking.worlds.generate import RULES
from sharpen_sym.checking.worlds.translation import RELATIONS
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Divergent, NoValue, Undefined, Unsupported
from sharpen_sym.papers.claims.clipping import Bound, bounds, shrunk, stretched
from sharpen_sym.papers.claims.kinds import MOMENTS, outside_moments
from sharpen_sym.papers.claims.margins import Margin, Tied, margin, side_value
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.small_draws import Recipe, SmallDraws
from sharpen_sym.papers.claims.stipulations import Relation, covers
from sharpen_sym.papers.claims.tabling import Tabling
from sharpen_sym.papers.steps.second_opinion import as_they_stand, opinion

_MOST_VARIABLES = 12
_MOST_DEFINED = 12  # A frame leaves the members beyond this index free.


class Instance:
    def __init__(self, situation: Situation, recipe: Recipe, work: Work):
        self.situation, self.work = situation, work
        self.draws = SmallDraws(situation, recipe)
        self.fixed: dict[Term, Quantity] = {}
        self.world = self._world()

    def margin(self) -> Margin:
        """The table grows until it has each variable that the claim turns out to need."""
        variables = dict.fromkeys(self.situation.variables)
        while len(variables) <= _MOST_VARIABLES:
            try:
                self._settle([*variables])
                found = self._checked_margin()
                self._require_indices_in_range()
                if not found.holds:  # Only now is it known which members the claim reaches.
                    self._require_assumptions()
                return found
            except NoColumn as missing:
                (variable,) = missing.args
                self.situation.require_tabled(variable)
                variables[variable] = None
        raise Undefined("the claim has too many random variables")

    def _checked_margin(self) -> Margin:
        """An estimate in which nothing is free is put to `checking` too."""
        relation, world = self.situation.relation, self.world
        found = margin(world.root, relation, self.situation.is_rough)
        if world.estimated and not world.has_drawn and relation.sign in RELATIONS:
            sides = as_they_stand(relation.left, relation.right)
            second = opinion(world, relation.sign, sides, confirm=True)
            if second.doubt or second.holds not in (None, found.holds):
                raise Undefined(second.doubt or "a second method does not confirm the estimate")
        return found

    def _require_indices_in_range(self) -> None:
        setting = self.situation.setting
        for symbol in self.world.drawn:
            if symbol.stem in setting.arrays:
                raise Undefined("an index lies outside its array")
            is_far = any(float(index.name) > _MOST_DEFINED for index in symbol.args)
            if is_far and any(fact.indices for fact in setting.definitions.get(symbol.stem, ())):
                raise Undefined("a definition is not followed to so large an index")

    def values(self) -> list[Quantity | Divergent | None]:
        """Of the two sides."""
        found: list[Quantity | Divergent | None] = [None, None]
        world = self._world()  # One that has failed before no longer says why.
        world.drawn = self.world.drawn
        for position, side in enumerate(self.situation.setting.sides):
            with suppress(NoValue, NoColumn):
                found[position] = side_value(world.root, side)
        return found

    def lacks_moment(self) -> bool:
        return any(isinstance(value, Divergent) for value in self.values())

    def fingerprint(self) -> str:
        """Equal for two worlds that have the same values."""
        return repr((self.world.drawn, self.table.columns, self.table.masses(t.JOINT)))

    def _world(self) -> World:
        world = World(self.draws, RULES, self.work)
        world.drawn |= self.fixed
        return world

    def _settle(self, variables: list[Term]) -> None:
        situation, self.fixed = self.situation, {}
        tabling = Tabling(self.draws, variables)
        self.work.spend(60 + 2 * len(tabling.rows) * len(variables))
        self.draws.table = self.table = tabling.table(self._world().root.size)
        self.world = self._world()
        for bound in self._bounds():
            self._clip_number(bound)
        self._reach_bounds()
        try:
            for equation in sorted(self._by_member(situation.said.equations), key=_turn):
                self._meet(equation)
        except Undefined as problem:
            raise Unmet(
                f"no table was found with the moments that are assumed: {problem}"
            ) from None
        for bound in self._bounds() if situation.said.equations else ():
            if column := self.table.columns.get(bound.symbol):  # Its mean must stay as it is.
                self.table.columns[bound.symbol] = shrunk(column, self.table.masses(t.JOINT), bound)
        for variable in variables:
            self._observe(variable)
        self.world = self._world()
        if not tabling.is_faithful(self.table):
            raise Unmet("no table was found with all the independences that are assumed")
        self._require_assumptions()

    def _bounds(self) -> Iterator[Bound]:
        """Those that an extreme world moves its values to."""
        if self.draws.is_extreme:
            for condition in self._by_member(self.situation.conditions):
                yield from bounds(condition, self.situation, self._world().root)

    def _clip_number(self, bound: Bound) -> None:
        if bound.symbol.stem not in self.situation.setting.random:
            root = self._world().root
            value = root.number(bound.symbol)
            if (clipped := bound.clipped(value)) is not value:
                self.fixed |= root.where(bound.symbol, clipped).bound

    def _reach_bounds(self) -> None:
        """In half of the extreme worlds, a variable takes the values at the ends of its range."""
        limits = [*self._bounds()]
        for variable, drawn in self.table.columns.items():
            column = drawn
            own = [bound for bound in limits if bound.symbol is variable]
            if own and self.draws.choose(f"{variable.stem} reaches its bounds", 2):
                column = stretched(column, own)
            for bound in own:
                column = [*map(bound.clipped, column)]
            self.table.columns[variable] = column

    def _require_assumptions(self) -> None:
        situation = self.situation
        for relation in self._by_member([*situation.conditions, *situation.said.equations]):
            with suppress(Tied):
                if all(margin(frame, relation).holds for frame in self._frames(relation)):
                    continue
            raise Unmet("no values were found that meet all the assumptions")

    def _by_member(self, relations: Iterable[Relation]) -> Iterator[Relation]:
        """An assumption on x_i is made of each x_i, and one on x_n of that one alone.

        Those on X_i are for members of the table.
        """
        setting, root = self.situation.setting, self.world.root
        longest = max((self.draws.wholes.get(stem, 1) for stem in setting.lengths), default=3)
        reached = {
            index: None for s in (*self.world.drawn, *self.table.columns) for index in s.args
        }
        numbers = [*dict.fromkeys(map(t.whole, range(1, longest + 1))) | reached]
        for relation in relations:
            members = [s for s in t.free(t.Plus(relation.left, relation.right)) if s.args]
            indices = [*{i: None for m in members for i in self.situation.said.running(m)}]
            # Cov(X_i, X_j) = 0 is said of different members, but a_ij > 0 of the diagonal too.
            may_coincide = any(len(member.args) > 1 for member in members)
            for values in product(numbers, repeat=len(indices)):
                if len({*values}) < len(values) and not may_coincide:
                    continue
                at: dict[Term, Term] = dict(zip(indices, values, strict=True))
                at |= {m: root.canonical(m.replaced(at)) for m in members}
                random = (at[m] for m in members if m.stem in setting.random)
                if all(member in self.table.columns for member in random):
                    yield relation.replaced(at)

    def _frames(self, relation: Relation) -> list[Frame]:
        """What is assumed of a random variable is true in every outcome."""
        setting, root = self.situation.setting, self.world.root
        sides = (relation.left, relation.right)
        stems = {each.stem for side in sides for each in outside_moments(side)}
        stems.update(
            *(setting.reach(f.right) for s in [*stems] for f in setting.definitions.get(s, ()))
        )
        if relation.left.has(t.Pdf, t.Density) or stems.isdisjoint(setting.random):
            return [root]
        if not stems.isdisjoint(self.situation.named):
            raise Unsupported("a variable with a named law cannot be restricted further")
        return self._rows(self.world)

    def _rows(self, world: World) -> list[Frame]:
        frames = [world.root] * len(self.table.masses(t.JOINT))
        for variable, column in self.table.columns.items():
            frames = [f.with_value(variable, x) for f, x in zip(frames, column, strict=True)]
        return frames

    def _meet(self, equation: Relation) -> None:
        """An entry is set, a symbol takes the value of a moment, or a variable is moved."""
        moment, _, value = equation
        world, name = self._world(), self.situation.named_by(equation)
        if self.situation.sets_entry(equation):
            self.fixed |= world.root.where(moment, world.root.value(value)).bound
        elif name is not None and name not in self.fixed:
            found = world.root.value(moment if name is value else t.Power(moment, t.HALF))
            self.fixed[name] = found
        elif isinstance(moment, MOMENTS) and (variable := moment.args[-1]) in self.table.columns:
            rows = self._rows(world)
            if not all(margin(row, equation).holds for row in rows):
                self.table.columns[variable] = [row.value(_moved(moment, value)) for row in rows]

    def _observe(self, variable: Term) -> None:
        """Outside a moment, X and the x of P(X = x) have a value that X can take."""
        column, draws = self.table.columns[variable], self.draws
        for name, value in ((variable, variable), *self.situation.observations):
            if covers(name, variable) and (not value.args or len(value.args) == len(variable.args)):
                symbol = value.having(*variable.args) if value.args else value
                row = draws.choose(f"row {value.stem.above}", len(column))
                if (
                    value is not name and draws.seed % 3 == 2
                ):  # The x and y of p(x, y) may not occur.
                    row = draws.choose(f"row {value.stem}", len(column))
                is_event = variable.stem in self.situation.events
                self.fixed.setdefault(symbol, arb(1) if is_event else column[row])


def _turn(equation: Relation) -> int:
    """So that no move undoes an earlier one: covariances, then variances, then means."""
    moment = equation.left
    is_conditional = isinstance(moment, MOMENTS) and moment.args[0] is not t.NOTHING
    if type(moment) is t.Mean:
        return 0 if is_conditional else 3
    return 1 + (len({*moment.args[1:]}) == 1)


def _moved(moment: Term, target: Term) -> Term:
    """The last variable of the moment, changed so that the moment has this value."""
    given, *_, variable = moment.args
    if type(moment) is t.Mean:
        return t.Plus(variable, t.minus(target, moment))
    other = moment.args[1]
    centred, spread = t.minus(other, t.Mean(given, other)), t.Covariance(given, other, other)
    if other is variable:
        scale = t.Times(t.Power(target, t.HALF), t.Power(spread, t.negated(t.HALF)))
        return t.Plus(t.Mean(given, variable), t.Times(scale, centred))
    lacking = t.builtin("transpose", t.minus(target, moment))
    return t.Plus(variable, t.Times(lacking, t.Power(spread, t.MINUS_ONE), centred))
