"""A world, and the frames in which its terms are evaluated.

A *frame* is a scope. The root frame binds nothing, and a sum, an integral, a mean or a call makes
child frames in which its variable has a value. `Frame.value` caches each result, counts the work,
and calls the rule for the term's type. A *canonical* symbol has numbers as its indices: x_2.

A *stem* is a symbol without its indices: x_1 and x_2 share one. There are three stores of results:

- `frame.memo` has the value of each term in that frame.
- `frame.notes` has what else holds only in that frame: the nodes of random variables, and a mark
  on each definition that is being evaluated.
- `world.kept` is shared by all frames, so a key must hold all that its entry depends on.

None is cleared when the draws change. Make a new world then, as `World.again` does.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from flint import arb

from sharpen_sym.checking.worlds import balls
from sharpen_sym.checking.worlds.balls import Quantity
from sharpen_sym.checking.worlds.draws import Draws
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Defines, Fact
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Undefined, Unsupported
from sharpen_sym.numerics.work import Work

Rules = Mapping[type[Term], Callable[["Frame", Any], Quantity]]
# A recursion such as x_t = a x_{t-1} is unrolled within these indices, and is free outside.
_UNROLLED = range(-1, 13)


class Application(NamedTuple):
    """A definition, at the indices and arguments of one use."""

    fact: Fact
    body: Term
    arguments: list[tuple[Term, Term]]  # each parameter, and what is put in for it


class World:
    """One seeded model, with a record of what its evaluation has used."""

    def __init__(self, draws: Draws, rules: Rules, work: Work) -> None:
        self.draws, self.setting, self.rules, self.work = draws, draws.setting, rules, work
        self.used: dict[Fact, None] = {}
        self.drawn: dict[Term, Quantity] = {}  # the values of the free symbols
        self.has_drawn = False  # Some value depends on the seed.
        # The terms whose stated values are being evaluated. If such a term occurs in its own
        # stated value, it is computed there by its rule, which ends the recursion.
        self.pending: set[Term] = set()
        self.is_rough = False  # A few digits are enough to dismiss most edits.
        self.estimated = False  # some value has an error that is not a rigorous bound
        self.is_careful = False  # An estimate is checked where it can be, and then is not flagged.
        self.ranges: dict[Term, tuple[Term, Term]] = {}  # chosen for integrals without limits
        self.kept: dict[Hashable, Any] = {}  # what the rules cache for the whole world
        self.root = Frame(self, None, frozenset(), {})

    def again(self, work: Work) -> "World":
        """The same world, in which nothing has been computed."""
        return World(self.draws, self.rules, work)


class Frame:
    """A value is computed once, in the outermost frame that binds all that it depends on."""

    __slots__ = (
        "bound",
        "changed",
        "children",
        "distribution",
        "memo",
        "notes",
        "parent",
        "shifts",
        "undefined",
        "world",
    )

    def __init__(
        self,
        world: World,
        parent: "Frame | None",
        changed: frozenset[Stem],
        bound: dict[Term, Quantity],
    ) -> None:
        self.world, self.parent = world, parent
        self.changed = changed  # the stems whose values may differ from the parent's
        self.bound = bound  # the values that this frame and those around it give to symbols
        self.memo: dict[Term, Quantity] = {}
        self.undefined: dict[Term, str] = {}  # why a term has no value
        self.notes: dict[Hashable, Any] = {}  # what the rules cache for this frame
        self.children: dict[Hashable, Frame] = {}
        # Inside an expectation, the distribution from which random variables are to be drawn.
        self.distribution: Term | None = parent.distribution if parent else None
        # How far each variable of a derivative has been moved.
        self.shifts: dict[str, arb] = parent.shifts if parent else {}

    def value(self, term: Term) -> Quantity:
        """The term's value, from a cache, a stated value or its rule. Inlined, for it is hot."""
        found = self.memo.get(term)
        if found is None:
            world = self.world
            setting, home = world.setting, self  # Its home is the frame that computes it.
            if home.parent:
                reach = setting.reach(term)
                while home.parent and home.changed.isdisjoint(reach):
                    home = home.parent
            if home is not self:
                found = home.value(term)
            elif term in setting.values and term not in world.pending:
                world.used[setting.values[term]] = None
                world.pending.add(term)
                try:
                    found = self.value(setting.values[term].right)
                finally:
                    world.pending.discard(term)
            else:
                world.work.spend(1)
                if term in self.undefined:
                    raise Undefined(self.undefined[term])
                try:
                    found = world.rules[type(term)](self, term)
                except Undefined as failure:
                    self.undefined[term] = str(failure)
                    raise
                if isinstance(found, arb) and not found.is_finite() and not _is_infinite(term):
                    raise Undefined("a part has no finite real value")
            self.memo[term] = found
        return found

    def number(self, term: Term) -> arb:
        return balls.number(self.value(term))

    def canonical(self, symbol: Term) -> Term:
        """The symbol with its indices as numbers."""
        for index in symbol.args:
            if type(index) is not t.Const:
                return _numbered(symbol, *[float(self.number(each)) for each in symbol.args])
        return symbol

    def where(self, symbol: Term, value: Quantity, key: Hashable = None) -> "Frame":
        """A child frame in which a canonical symbol has this value.

        With a key, the frame is cached, and with it all its values.
        """
        if key is not None and (kept := self.children.get((symbol, key))):
            return kept
        bound, changed = {symbol: value}, {symbol.stem}
        if (position := self.position(symbol)) is not None:
            array, at = position
            whole = self.value(array)
            numbers = balls.entries(whole)
            if at >= len(numbers):
                raise balls.Misfit("an array has another size than its entries")
            numbers[at] = balls.number(value)
            bound, changed = {array: balls.like(whole, numbers)}, {symbol.stem, array.stem}
        child = self._child(bound, changed)
        if key is not None:
            self.children[symbol, key] = child
        return child

    def at(self, symbol: Term, x: arb) -> "Frame":
        """As `where`, at a node of a sum or a quadrature, which a later one may visit again."""
        return self.where(symbol, x, x.mid().man_exp())

    def with_value(self, symbol: Term, value: Quantity) -> "Frame":
        """As `where`, but an entry is observed on its own, and not as a part of its array."""
        return self._child({symbol: value}, {symbol.stem})

    def _child(self, bound: dict[Term, Quantity], changed: set[Stem]) -> "Frame":
        self.world.work.spend(1)
        return Frame(self.world, self, frozenset(changed), self.bound | bound)

    def position(self, symbol: Term) -> tuple[Term, int] | None:
        """The array of which this canonical symbol is an entry, and its place among the entries."""
        stem = self.world.setting.arrays.get(symbol.stem)
        if stem is None or not all(index.name.isdecimal() for index in symbol.args):
            return None
        rows, columns = self.size(stem)
        indices = [int(index.name) - 1 for index in symbol.args]
        row, column = indices[0], indices[1] if len(indices) > 1 else 0
        inside = 0 <= row < rows and 0 <= column < columns
        return (Sym(stem=stem), row * columns + column) if inside else None

    def size(self, stem: Stem) -> tuple[int, int]:
        if (shape := self.world.setting.shapes.sizes.get(stem)) is None:
            return 1, 1
        rows, columns = (balls.integer(self.world.root.value(each)) for each in shape)
        if min(rows, columns) < 1:
            raise Undefined("a matrix has no entries")
        self.world.work.spend(rows * columns // 4)
        return rows, columns

    def instance(self, fact: Defines, term: Term) -> tuple[Term, Term] | None:
        """The fact's two sides at the indices of `term`, if it covers them."""
        patterns, indices = facts.indices(fact.left), facts.indices(term)
        if len(patterns) != len(indices):
            return None
        if not patterns:
            return fact.left, fact.right
        self.world.work.spend(2 * len(patterns))
        values: dict[Term, Term] = {}
        for pattern, index in zip(patterns, indices, strict=True):
            wanted = self.number(index)
            variable = next((p for p in pattern.walk() if p in fact.indices), None)
            if variable is not None and variable not in values:
                offset = self.number(pattern.replaced({variable: t.ZERO}))
                if (at := (wanted - offset).unique_fmpz()) is None or int(at) not in _UNROLLED:
                    return None
                values[variable] = t.whole(int(at))
            if not self.number(pattern.replaced(values)).overlaps(wanted):
                return None
        key = (fact, *values.values())
        if key not in self.world.kept:
            self.world.kept[key] = fact.left.replaced(values), fact.right.replaced(values)
        sides: tuple[Term, Term] = self.world.kept[key]
        return sides

    def definition(self, term: Term) -> Application | None:
        """The definition that covers a symbol, a call or a density."""
        definitions = self.world.setting.definitions
        for fact in definitions.get(facts.head(term), ()) if definitions else ():
            if (sides := self.instance(fact, term)) is None:
                continue
            left, body = sides
            parameters, arguments = facts.arguments(left), facts.arguments(term)
            pairs = list(zip(parameters, arguments, strict=False))
            if any(type(p) is t.Power and type(a) is Sym for p, a in pairs):
                continue  # L(μ, φ) after L(μ, σ²) is another function.
            if len(parameters) == len(arguments):
                return Application(fact, body, [(p, a) for p, a in pairs if p is not a])
            if all(each in t.free(body) or each in parameters for each in arguments):
                return Application(fact, body, [])
            # U(0), where U was given as a formula in one symbol.
            only = self.world.setting.leaves(body)
            if not parameters and len(only) == len(arguments) == 1 and type(term) is t.Call:
                return Application(fact, body, [(only[0], arguments[0])])
        return None

    def defined(self, term: Term) -> Quantity | None:
        """The value that its definition gives to a symbol, a call or a density."""
        if (found := self.definition(term)) is None:
            return None
        frame = self
        for parameter, argument in found.arguments:
            frame = frame._with_parameter(parameter, self.value(argument))
        self.world.used[found.fact] = None
        key = found.fact, found.body
        if key in self.notes:
            raise Unsupported(f"{term!r} is defined by itself")
        self.notes[key] = True
        try:
            return frame.value(found.body)
        finally:
            del self.notes[key]

    def _with_parameter(self, parameter: Term, value: Quantity) -> "Frame":
        if isinstance(parameter, t.Power):  # as in f(μ, σ²)
            parameter, value = parameter.base, balls.power(value, arb(0.5))
        return self.where(self.canonical(parameter), value)


@lru_cache(maxsize=10_000)
def _numbered(symbol: Term, *indices: float) -> Term:
    return symbol.having(*(t.Const(name=f"{index:.12g}") for index in indices))


def _is_infinite(term: Term) -> bool:
    return term is t.INFINITY or (isinstance(term, t.Times) and facts.last_arg(term) is t.INFINITY)
