"""Build one world that meets all the assumptions of a lone claim, and compare the sides in it.

Drawn values seldom meet an equation, so `Instance._build` adjusts them: it sets entries, and shifts
and scales random variables to their assumed moments. An extreme world also moves the values that
break an inequality to its boundary, where claims most often fail. `Unmet` says that this failed.

For example, under E[X] = 0, a drawn X that is 1 or 3 with equal chances is shifted to -1 or 1.

- A *lone claim* stands outside any document. Its `Situation` holds it with its assumptions.
- A *world* has a value for each free symbol. A *recipe* is the seed and choices that determine it.
- Its *table* is a joint distribution: a column for each random variable, a row for each outcome.
- A *frame* evaluates terms in a world, with some variables bound. `world.root` binds none.
- A *stem* is a symbol without the values of its indices. X_2 is a *member* of X_i.
- A `Margin` says whether the relation holds, and by how much.

The functions before `Bound` compare the sides where a moment may not exist. A side with such a
moment counts as infinite or undefined. The rest of the file builds the world.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from flint import arb

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import NoColumn, Unmet
from sharpen_sym.checking.worlds.frame import Frame, World
from sharpen_sym.checking.worlds.generate import RULES
from sharpen_sym.checking.worlds.integrands import NoMoment, NotIntegrable, require_integrable
from sharpen_sym.checking.worlds.setting import MOMENTS
from sharpen_sym.checking.worlds.translation import RELATIONS
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Divergent, NoValue, Undefined, Unsupported
from sharpen_sym.numerics.work import Work
from sharpen_sym.papers.claims.kinds import stems_outside_moments
from sharpen_sym.papers.claims.situation import Situation
from sharpen_sym.papers.claims.small_draws import Recipe, SmallDraws
from sharpen_sym.papers.claims.stipulations import covers
from sharpen_sym.papers.claims.tables import TableBuilder
from sharpen_sym.papers.steps.questions import Margin, Question, Tied, compare
from sharpen_sym.papers.steps.second_opinion import as_they_stand, opinion

_HUGE = 2.0**200  # stands in for an infinite moment


def margin(frame: Frame, relation: Question, is_iterative: bool = False) -> Margin:
    """Compare the sides, or raise `NoValue` if the world cannot tell."""
    left, right = (side_value(frame, side) for side in (relation.left, relation.right))
    if isinstance(left, Divergent):
        if isinstance(right, Divergent):
            raise left
        return _without_moment(frame, relation, relation.left, left, right)
    if isinstance(right, Divergent):
        return _without_moment(frame, relation, relation.right, right, left)
    return compare(frame, relation.sign, left, right, is_iterative)


def side_value(frame: Frame, side: t.Term) -> Quantity | Divergent:
    """The value, or else the moment that it lacks."""
    try:
        try:
            return frame.value(side)
        except Undefined:
            _require_integrable_parts(frame, side)
            raise
    except (NoMoment, NotIntegrable) as missing:
        return missing


def _require_integrable_parts(frame: Frame, term: t.Term) -> None:
    """Raise `NotIntegrable` for a missing moment that is written out as an integral or a series."""
    if isinstance(term, t.Plus | t.Times | t.Quotient):
        for arg in term.args:
            _require_integrable_parts(frame, arg)
    elif isinstance(term, t.Binder) and len(term.limits) > 1 and term.name in ("", "∑"):
        if not term.has(t.Density, t.Pdf):
            return
        low, high = map(frame.number, term.limits)
        ends = [(low, 1), (high, -1)] if type(term) is t.Integral else [(high, -1)]
        if low < high and (type(term) is t.Integral or not high.is_finite()):
            require_integrable(lambda x: frame.where(term.variable, x).number(term.body), ends)


def _without_moment(
    frame: Frame, relation: Question, side: t.Term, missing: Divergent, other: Quantity
) -> Margin:
    """The margin if `side` lacks a moment. An inequality may still hold, as ∞ ≥ 1 does."""
    growth = _growth(frame, side, missing) if isinstance(missing, NoMoment) else None
    if growth is not None and growth.contains(0):  # as in 0·Var(X)
        raise missing
    if isinstance(other, arb) and not other.is_finite():  # as in E[X²] = ∞ and E[X²] < ∞
        if growth is None or not abs(growth) > 1 or not missing.sign:
            raise missing
        if growth * other > 0:
            return Margin(relation.sign in "=≤≥")
    # `missing.sign` is 1 for +∞, -1 for -∞, and 0 for a moment that is undefined.
    if relation.sign == "=" or not missing.sign:
        return Margin(False)
    # The side may have a finite limit, as 1/Var(X) has.
    if growth is None or not abs(growth) > 1 or relation.sign == "≠":
        raise missing
    is_larger_side = (side is relation.left) == (relation.sign in ">≥≻⪰")
    return Margin(is_larger_side == (growth > 0))


def _growth(frame: Frame, side: t.Term, missing: NoMoment) -> arb | None:
    """How much the side gains as a huge number, put in for the moment, grows further."""
    values = []
    for stand_in in (_HUGE, _HUGE**2):
        world = frame.world.again(frame.world.work)
        world.drawn |= frame.world.drawn
        world.root.memo[missing.moment] = arb((missing.sign or 1) * stand_in)
        try:
            values.append(world.root.number(side))
        except NoValue:
            return None
    return values[1] - values[0]


_MOST_VARIABLES = 12
_MOST_DEFINED = 12  # A frame leaves the members beyond this index free.
_INSET = 10_000  # A strict bound is met to one part in so many.


class Bound(NamedTuple):
    """An assumed bound on one symbol."""

    symbol: Term
    edge: arb
    side: int  # 1 for an upper bound, and -1 for a lower one
    is_strict: bool

    def clipped(self, value: arb) -> arb:
        """The value itself if it meets the bound, and else the nearest one that does."""
        if self.side * (self.edge - value) > 0:
            return value
        if not self.is_strict:
            return self.edge
        size = arb(1) if self.edge.contains(0) else abs(self.edge)
        return self.edge - self.side * size / _INSET


class Instance:
    """The world of one recipe. `margin` builds it, and compares the sides in it."""

    def __init__(self, situation: Situation, recipe: Recipe, work: Work):
        self.situation, self.work = situation, work
        self.draws = SmallDraws(situation, recipe)
        self.fixed: dict[Term, Quantity] = {}  # values that replace the drawn ones
        self.world = self._world()

    def margin(self) -> Margin:
        """Compare the sides. The table grows until it has each variable that the claim needs."""
        variables = dict.fromkeys(self.situation.variables)
        while len(variables) <= _MOST_VARIABLES:
            try:
                self._build([*variables])
                found = self._checked_margin()
                self._require_indices_in_range()
                if not found.holds:  # Only now is it known which members the claim reaches.
                    self._require_assumptions()
                return found
            except NoColumn as missing:
                (variable,) = missing.args
                self.situation.require_fit_for_table(variable)
                variables[variable] = None
        raise Undefined("the claim has too many random variables")

    def _checked_margin(self) -> Margin:
        """The margin. An estimate in which nothing is free must be confirmed by a second method."""
        relation, world = self.situation.relation, self.world
        found = margin(world.root, relation, self.situation.is_iterative)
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
        """The values of the two sides."""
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
        """A text that is equal for two worlds that have the same values."""
        return repr((self.world.drawn, self.table.columns, self.table.masses(t.JOINT)))

    def _world(self) -> World:
        world = World(self.draws, RULES, self.work)
        world.drawn |= self.fixed
        return world

    def _build(self, variables: list[Term]) -> None:
        self.fixed = {}
        builder = TableBuilder(self.draws, variables)
        self.work.spend(60 + 2 * len(builder.rows) * len(variables))
        self.draws.table = self.table = builder.table(self._world().root.size)
        self.world = self._world()
        for bound in self._bounds():
            self._clip_number(bound)
        self._clip_variables()
        if self.situation.assumed.equations:
            self._meet_equations()
        for variable in variables:
            self._observe(variable)
        self.world = self._world()
        if not builder.meets_assumptions(self.table):
            raise Unmet("no table was found with all the independences that are assumed")
        self._require_assumptions()

    def _meet_equations(self) -> None:
        try:
            equations = self._by_member(self.situation.assumed.equations)
            for equation in sorted(equations, key=_precedence):
                self._meet(equation)
        except Undefined as problem:
            message = f"no table was found with the moments that are assumed: {problem}"
            raise Unmet(message) from None
        for bound in self._bounds():
            if column := self.table.columns.get(bound.symbol):  # Its mean must stay as it is.
                masses = self.table.masses(t.JOINT)
                self.table.columns[bound.symbol] = _shrink(column, masses, bound)

    def _bounds(self) -> Iterator[Bound]:
        """The bounds that the values are moved to, if this is an extreme world."""
        if self.draws.is_extreme:
            for condition in self._by_member(self.situation.conditions):
                yield from _bounds_of(condition, self.situation, self._world().root)

    def _clip_number(self, bound: Bound) -> None:
        if bound.symbol.stem not in self.situation.setting.random:
            root = self._world().root
            value = root.number(bound.symbol)
            if (clipped := bound.clipped(value)) is not value:
                self.fixed |= root.where(bound.symbol, clipped).bound

    def _clip_variables(self) -> None:
        """Clip each column. In half of the extreme worlds, it also takes the ends of its range."""
        limits = [*self._bounds()]
        for variable, drawn in self.table.columns.items():
            column = drawn
            own = [bound for bound in limits if bound.symbol is variable]
            if own and self.draws.choose(f"{variable.stem} reaches its bounds", 2):
                column = _stretch(column, own)
            for bound in own:
                column = [*map(bound.clipped, column)]
            self.table.columns[variable] = column

    def _require_assumptions(self) -> None:
        situation = self.situation
        whole = situation.assumed.having(Trait.INTEGER) | situation.events
        for variable, column in self.table.columns.items():
            values = (x for value in column for x in balls.entries(value))
            if variable.stem in whole and not all(x.contains_integer() for x in values):
                raise Unmet("no whole numbers were found that meet all the assumptions")
        for relation in self._by_member([*situation.conditions, *situation.assumed.equations]):
            with suppress(Tied):
                if all(margin(frame, relation).holds for frame in self._frames(relation)):
                    continue
            raise Unmet("no values were found that meet all the assumptions")

    def _by_member(self, relations: Iterable[Question]) -> Iterator[Question]:
        """Each relation for each member that it covers: x_i stands for all, and x_n for one.

        Those on a random X_i are only for the members that the table has.
        """
        lengths = self.situation.setting.lengths
        longest = max((self.draws.wholes.get(stem, 1) for stem in lengths), default=3)
        numbers: list[Term] = [*map(t.whole, range(1, longest + 1))]
        for symbol in (*self.world.drawn, *self.table.columns):
            numbers += symbol.args
        numbers = list(dict.fromkeys(numbers))
        for relation in relations:
            yield from self._at_indices(relation, numbers)

    def _at_indices(self, relation: Question, numbers: list[Term]) -> Iterator[Question]:
        assumed, random = self.situation.assumed, self.situation.setting.random
        members = [each for each in t.free(t.Plus(relation.left, relation.right)) if each.args]
        indices = list(dict.fromkeys(index for each in members for index in assumed.running(each)))
        # Cov(X_i, X_j) = 0 is said of different members, but a_ij > 0 of the diagonal too.
        may_coincide = any(len(member.args) > 1 for member in members)
        for values in product(numbers, repeat=len(indices)):
            if len({*values}) < len(values) and not may_coincide:
                continue
            at: dict[Term, Term] = dict(zip(indices, values, strict=True))
            at |= {each: self.world.root.canonical(each.replaced(at)) for each in members}
            if all(at[each] in self.table.columns for each in members if each.stem in random):
                yield relation.replaced(at)

    def _frames(self, relation: Question) -> list[Frame]:
        """The frames in which an assumption must hold: each outcome, if it is of a variable."""
        setting, root = self.situation.setting, self.world.root
        stems = stems_outside_moments(relation.left, relation.right)
        for stem in list(stems):
            for fact in setting.definitions.get(stem, ()):
                stems |= setting.reach(fact.right)
        if relation.left.has(t.Pdf, t.Density) or stems.isdisjoint(setting.random):
            return [root]
        if not stems.isdisjoint(self.situation.named_variables):
            raise Unsupported("a variable with a named law cannot be restricted further")
        return self._rows(self.world)

    def _rows(self, world: World) -> list[Frame]:
        """A frame for each row of the table."""
        frames = [world.root] * len(self.table.masses(t.JOINT))
        for variable, column in self.table.columns.items():
            frames = [f.with_value(variable, x) for f, x in zip(frames, column, strict=True)]
        return frames

    def _meet(self, equation: Question) -> None:
        """Make an equation true: set an entry, give a symbol a moment, or move a variable."""
        moment, value = equation.sides
        world, name = self._world(), self.situation.named_by(equation)
        if self.situation.sets_entry(equation):  # x_1 = 0
            self.fixed |= world.root.where(moment, world.root.value(value)).bound
        elif name is not None and name not in self.fixed:  # E[X] = μ, with μ free
            found = world.root.value(moment if name is value else t.Power(moment, t.HALF))
            self.fixed[name] = found
        elif isinstance(moment, MOMENTS) and facts.last_arg(moment) in self.table.columns:
            rows = self._rows(world)
            if not all(margin(row, equation).holds for row in rows):
                moved = _moved(moment, value)
                # Such as Var(X) = 1: shift or scale the column of X.
                self.table.columns[facts.last_arg(moment)] = [row.value(moved) for row in rows]

    def _observe(self, variable: Term) -> None:
        """Give a value that X can take to the x of P(X = x), and to X outside a moment."""
        column, draws = self.table.columns[variable], self.draws
        for name, value in ((variable, variable), *self.situation.observations):
            if covers(name, variable) and (not value.args or len(value.args) == len(variable.args)):
                symbol = value.having(*variable.args) if value.args else value
                row = draws.choose(f"row {value.stem.above}", len(column))
                if value is not name and draws.regimes.unmatched_observations:
                    row = draws.choose(f"row {value.stem}", len(column))
                is_event = variable.stem in self.situation.events
                self.fixed.setdefault(symbol, arb(1) if is_event else column[row])


def _precedence(equation: Question) -> int:
    """So that no move undoes another: conditional means, covariances, variances, then means."""
    moment = equation.left
    if type(moment) is t.Mean:
        return 3 if moment.given is t.NOTHING else 0
    is_of_one_term = len({*moment.args[1:]}) == 1
    return 2 if is_of_one_term else 1


def _moved(moment: t.Mean | t.Covariance, target: Term) -> Term:
    """The last variable of the moment, changed so that the moment has this value."""
    if isinstance(moment, t.Mean):
        return t.Plus(moment.body, t.minus(target, moment))
    given, other, variable = moment.args
    centred, spread = t.minus(other, t.Mean(given, other)), t.Covariance(given, other, other)
    if other is variable:
        scale = t.Times(t.Power(target, t.HALF), t.Power(spread, t.negated(t.HALF)))
        return t.Plus(t.Mean(given, variable), t.Times(scale, centred))
    lacking = t.builtin("transpose", t.minus(target, moment))
    return t.Plus(variable, t.Times(lacking, t.Power(spread, t.MINUS_ONE), centred))


def _bounds_of(condition: Question, situation: Situation, root: Frame) -> Iterator[Bound]:
    """The bounds in a condition on one symbol or its size, such as X ≤ b, |X| ≤ 1 or t < λ/2."""
    (left, right), sign = condition.sides, condition.sign
    if sign not in "<≤>≥":
        return
    setting = situation.setting
    small, large = (left, right) if sign in "<≤" else (right, left)
    if small.name == "bars":  # |X| ≤ 1 bounds X on both sides.
        options = [(small.operand, large, 1), (small.operand, t.negated(large), -1)]
    else:
        options = [(small, large, 1), (large, small, -1)]
    for symbol, limit, side in options:
        if not situation.is_free_number(symbol) or limit.has(t.Mean, t.Covariance, t.Density):
            continue
        if symbol in limit.walk() or setting.is_random(limit):
            continue
        if isinstance(edge := root.value(limit), arb):
            yield Bound(symbol, edge, side, sign in "<>")
            if small.name != "bars":  # Of a < b, one symbol is enough to move.
                return


def _stretch(column: list[arb], limits: list[Bound]) -> list[arb]:
    """The values of a variable, moved so that the least and the largest lie on their bounds."""
    least, largest = min(column, key=arb.mid), max(column, key=arb.mid)
    edges = {bound.side: bound.edge for bound in limits}
    if not largest > least:
        return column
    factor = (edges[1] - edges[-1]) / (largest - least) if len(edges) == 2 else arb(1)
    old, new = (least, edges[-1]) if -1 in edges else (largest, edges[1])
    return [new + factor * (value - old) for value in column]


def _shrink(column: list[arb], masses: list[arb], bound: Bound) -> list[arb]:
    """The values of a variable, drawn toward their mean until they all meet the bound."""
    mean = sum((mass * value for mass, value in zip(masses, column, strict=True)), arb(0))
    farthest = max(column, key=lambda value: bound.side * value.mid())
    if not (bound.side * (farthest - bound.edge) > 0 and bound.side * (bound.edge - mean) > 0):
        return column
    factor = (bound.clipped(farthest) - mean) / (farthest - mean)
    return [mean + factor * (value - mean) for value in column]
