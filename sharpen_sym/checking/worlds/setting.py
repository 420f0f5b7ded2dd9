"""All that a world needs to know of one step: its symbols' kinds, and the facts that it uses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sharpen_sym.expr import conventions, facts, vocabulary
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Defines, Equals, Fact, Rank, Restricts
from sharpen_sym.expr.ranks import stem_of
from sharpen_sym.expr.shapes import Shapes, fitting
from sharpen_sym.expr.terms import Stem, Sym, Term

# Given this variable, the others are independent.
Hub = tuple[Term, frozenset[Stem]]


@dataclass(frozen=True)
class Supposition:
    """What is taken to be so, beyond the facts."""

    declared: Declared
    choices: conventions.Choices = field(default_factory=lambda: conventions.USUAL)
    independent: bool = False
    identical: bool = False  # x_1, x_2, ... have one law
    hub: Hub | None = None
    symmetric: frozenset[str] = frozenset()  # letters of matrices that are guessed to be
    scalar: bool = False  # matrices are 1 by 1


class Setting:
    """Raises `Nonconforming` if the shapes cannot fit."""

    def __init__(self, sides: Sequence[Term], used: Sequence[Fact], model: Supposition) -> None:
        self.sides, self.facts, self.model = sides, used, model
        self.definitions: dict[Stem | None, list[Defines]] = defaultdict(list)
        self.laws: dict[tuple[type, Stem], list[Defines]] = defaultdict(list)
        self.values = {fact.left: fact for fact in used if isinstance(fact, Equals)}
        self.restrictions = [fact for fact in used if isinstance(fact, Restricts)]
        # Those that bound all the elements of a symbol alike.
        self.conditions = [fact for fact in self.restrictions if not fact.is_of_one]
        for fact in reversed(used):
            if type(fact) is Defines:
                self.definitions[facts.head(fact.left)].append(fact)
            elif isinstance(fact, Defines):
                self.laws[type(fact), t.as_variable(fact.left).stem].append(fact)
        stated = [fact for fact in used if not isinstance(fact, Restricts)]
        terms = [*sides, *(term for fact in stated for term in (fact.left, fact.right))]
        self.parts = list(dict.fromkeys(part for term in terms for part in term.walk()))
        self._unfolded: dict[Term, tuple[Term, ...]] = {}
        self._reach: dict[Term, frozenset[Stem]] = {}
        self.degrees: dict[Term, int] = {}
        self.has_densities = any(isinstance(part, t.Density) for part in self.parts)
        self.shapes = self._shapes(stated)
        # The vector or matrix of which a symbol is an entry, unless that is made of its entries.
        arrays = (
            (p.stem, self.shapes.array_of(p.stem)) for p in self.parts if type(p) is Sym and p.args
        )
        self.arrays = {
            stem: array for stem, array in arrays if array and not self._is_made_of(array, stem)
        }
        self.random = self._random()
        seen = (p.args[0] for p in self.parts if isinstance(p, t.Slot) or p.name == "occurs")
        compared = (
            s
            for p in self.parts
            if isinstance(p, t.Indicator)
            for s in t.symbols(p)
            if s.stem in self.random
        )
        self.observed = {t.as_variable(each).stem: each for each in (*compared, *seen)}
        self.binary = _binary(self.parts)
        # Random vectors that need enough values for a covariance of full rank.
        self.spread_out = [f.left.stem for f in used if isinstance(f, facts.HasVariance)]
        self.counts, self.indices = self._wholes()
        self.compared = [*self._compared()]
        self.indices = list(dict.fromkeys([*self.indices, *(stem for stem, _ in self.compared)]))
        # A world is cheap only while these are small.
        lengths = [part.args[3] for part in self.parts if isinstance(part, t.Ranged)]
        self.lengths = self._summands(
            [*lengths, *(n for s in self.shapes.sizes.values() for n in s)]
        )
        self.moving = frozenset(self._moving())
        self.covariances = {stem_of(each) for each in self._spreads()}
        series = [p for p in self.parts if isinstance(p, t.Ranged) and p.args[3] is t.INFINITY]
        # The data and functions that an infinite sum runs through.
        self.endless = {s.stem for p in series for s in self.leaves(p.body) if s.args} | {
            call.args[0].stem
            for p in series
            for call in self.unfolded(p.body)
            if type(call) is t.Call and p.variable in call.args[1].walk()
        }
        self.carried = _carried(sides)

    def about(self, term: Term) -> list[Fact]:
        """The facts that give this term a value or a law."""
        found: list[Fact] = [self.values[term]] if term in self.values else []
        if isinstance(term, Sym | t.Density):
            found += self.definitions.get(facts.head(term), ())
        if isinstance(term, Sym) and self.laws:
            stem = t.as_variable(term).stem
            found += (f for (_, of), listed in self.laws.items() if of == stem for f in listed)
        return found

    def unfolded(self, term: Term) -> tuple[Term, ...]:
        """Its parts, and those of all that it is defined by."""
        if term not in self._unfolded:
            found = dict.fromkeys(term.walk())
            waiting = list(found) if self.facts else []
            while waiting:
                for fact in self.about(waiting.pop()):
                    waiting += (new := [part for part in fact.right.walk() if part not in found])
                    found |= dict.fromkeys(new)
            self._unfolded[term] = tuple(found)
        return self._unfolded[term]

    def _is_made_of(self, array: Stem, entry: Stem) -> bool:
        return any(
            entry in {s.stem for s in t.symbols(f.right)} for f in self.definitions.get(array, ())
        )

    def leaves(self, term: Term) -> list[Term]:
        """The symbols on which it depends in the end."""
        parts = self.unfolded(term)
        bound = {part.variable for part in parts if isinstance(part, t.Binder)}
        found = (part for part in parts if isinstance(part, Sym | t.Opaque) and part not in bound)
        return [each for each in found if not self.definitions.get(each.stem)]

    def reach(self, term: Term) -> frozenset[Stem]:
        """The stems on which the value may depend."""
        if (found := self._reach.get(term)) is None:
            found = frozenset().union(*map(self.reach, term.args))
            if isinstance(term, Sym):
                found |= {term.stem, self.arrays.get(term.stem, term.stem)}
            for fact in self.about(term) if self.facts else ():
                for part in self.unfolded(fact.right):
                    if isinstance(part, Sym):
                        found |= {part.stem, self.arrays.get(part.stem, part.stem)}
            if isinstance(term, t.Mean | t.Covariance):
                found = (found - self.random) | self.reach(term.args[0])
            self._reach[term] = found
        return found

    def _shapes(self, stated: list[Fact]) -> Shapes:
        groups: list[Sequence[Term]] = [self.sides]
        for fact in stated:
            if isinstance(fact, facts.Follows):
                groups.append([fact.right])
            elif isinstance(fact, facts.HasVariance):
                groups.append([t.Covariance(t.NOTHING, fact.left, fact.left), fact.right])
            else:
                groups.append([fact.left, fact.right])
        for part in self.parts:
            for fact in self.definitions.get(facts.head(part), ()) if type(part) is t.Call else ():
                groups += zip(facts.arguments(fact.left), facts.arguments(part), strict=False)
        across = self.model.choices[conventions.LAYOUT] == "numerator"
        return fitting([] if self.model.scalar else groups, self.model.declared, across)

    def _random(self) -> frozenset[Stem]:
        moments = [part for part in self.parts if isinstance(part, t.Mean | t.Covariance)]
        if not moments and not self.laws:
            return frozenset()
        certain = {each.stem for side in self.sides for each in _outside_moments(side)}
        found = {fact.left.stem for listed in self.laws.values() for fact in listed}
        for moment in moments:
            found |= {slot.args[0].stem for slot in moment.args[0].args if type(slot) is t.Slot}
        events = [
            each for moment in moments for each in moment.args[0].args if type(each) is not t.Slot
        ]
        for body in (*(body for moment in moments for body in moment.args[1:]), *events):
            parts = self.unfolded(body)
            found |= {p.args[0].stem for p in parts if p.name == "occurs"}
            fixed = {s.stem for p in parts for a in t.fixed_args(p) for s in t.symbols(a)}
            leaves = [
                part.stem
                for part in parts
                if isinstance(part, Sym)
                and part.stem not in fixed
                and not self.definitions.get(part.stem)
            ]
            found |= {stem for stem in leaves if stem in self.model.declared.random}
            unsure = [stem for stem in leaves if stem not in certain]
            if not found.isdisjoint(leaves):  # Beside a random vector, a matrix is a coefficient.
                unsure = [stem for stem in unsure if self.shapes.ranks.get(stem) is not Rank.MATRIX]
            found |= {stem for stem in unsure if _looks_random(stem)}
            if found.isdisjoint(leaves):
                found |= set(unsure)
        return frozenset(found)

    def _wholes(self) -> tuple[list[Stem], list[Stem]]:
        """The symbols that are whole numbers: the larger ones, and those that they bound."""
        counts: list[Term] = [size for shape in self.shapes.sizes.values() for size in shape]
        indices: list[Term] = []
        for part in self.parts:
            if isinstance(part, t.Ranged):
                counts.append(part.args[3])
                indices.append(part.args[2])
            elif isinstance(part, Sym):
                indices += part.args
                is_count = (
                    part.stem.letter in "nN"
                    and part.stem not in self.shapes.ranks
                    and part.stem not in self.random
                    and not part.stem.marks
                )
                counts += [part] * is_count
                indices += [part] * (part.stem in self.model.declared.whole)
            elif part.name in ("binomial", "bernoulli", "poisson", "geometric", "factorial"):
                counts += part.args[isinstance(part, t.Pdf) :][: part.name == "binomial"]
                indices += part.args[:1] if isinstance(part, t.Pdf) else part.args
            elif part.name == "entry":
                indices += part.args[1:]
            elif isinstance(part, t.Power) and part.args[0] is t.MINUS_ONE:
                indices.append(part.args[1])
        used_as_index = {s.stem for p in self.parts if isinstance(p, t.Ranged) for s in p.args[:1]}
        larger = [
            stem
            for stem in self._summands(counts)
            if stem not in used_as_index or stem.letter != "n"
        ]
        return larger, [stem for stem in self._summands(indices) if stem not in larger]

    def _compared(self) -> Iterable[tuple[Stem, Stem]]:
        """A letter, and an index that a condition equates it with."""
        for part in self.parts:
            if isinstance(part, t.Indicator) and part.name in ("=", "≠"):
                for one, other in (part.args, part.args[::-1]):
                    is_free = type(one) is Sym and not one.args and one.stem not in self.random
                    if is_free and other.stem in self.indices and one.stem not in self.counts:
                        yield one.stem, other.stem

    def _summands(self, terms: list[Term]) -> list[Stem]:
        found: dict[Term, None] = {}
        while terms:
            if (term := terms.pop(0)) not in found:
                found[term] = None
                if isinstance(term, t.Plus | t.Times | t.Ranged):
                    terms += term.args
                terms += [fact.right for fact in self.about(term) if type(fact) is Defines]
        return list(dict.fromkeys(term.stem for term in found if isinstance(term, Sym)))

    def _spreads(self) -> Iterable[Term]:
        """Matrices whose role makes them positive definite."""
        spreads = [fact.right for fact in self.facts if isinstance(fact, facts.HasVariance)]
        for part in self.parts:
            if isinstance(part, t.Pdf) and part.name == "normal":
                spreads += part.args[2:]
            elif isinstance(part, t.Pdf) and part.name in ("t", "wishart", "inverse wishart"):
                spreads += part.args
            elif isinstance(part, t.Power) and part.args[1].has(t.Quotient):
                spreads.append(part.args[0])
            elif part.name in ("ln", "any log") and part.args[0].name in ("bars", "det"):
                spreads += part.args[0].args
        for spread in spreads:
            yield spread
            if isinstance(spread, t.Power | t.Plus) or spread.name in ("bars", "det"):
                spreads += spread.args
            elif isinstance(spread, t.Times):
                arrays = [
                    each
                    for each in spread.args
                    if any(stem_of(p) in self.shapes.ranks for p in each.walk())
                ]
                spreads += arrays[len(arrays) // 2 :][: len(arrays) % 2]

    def _moving(self) -> Iterable[Stem]:
        """Symbols that are differentiated, and so depend on the variable though none says how."""
        whole = {*self.counts, *self.indices}
        for part in self.parts:
            if isinstance(part, t.Derivative):
                variable, body = part.args
                while isinstance(body, t.Derivative):
                    body = body.args[1]
                reached = self.reach(body)
                if reached.isdisjoint({variable.stem, self.arrays.get(variable.stem)}):
                    called = {p.args[0].stem for p in self.unfolded(body) if type(p) is t.Call}
                    yield from (reached - whole) & called or reached - whole


def _carried(sides: Sequence[Term]) -> frozenset[Term]:
    """Nested integrals over the same ranges on each side: the step is about their integrands."""
    areas = [[part for part in side.walk() if type(part) is t.Integral] for side in sides]
    ranges = {frozenset((each.variable, *each.args[2:]) for each in found) for found in areas}
    is_nested = all(found and found[0].body.has(t.Integral) for found in areas)
    is_alike = len(ranges) == 1 and all(len(found) == len(*ranges) for found in areas)
    return frozenset().union(*areas) if is_nested and is_alike and sides[1:] else frozenset()


def _binary(parts: Sequence[Term]) -> set[Stem]:
    """The variables that are given as 0 and as 1, and that meet no other number."""
    moments = (p.args[0] for p in parts if isinstance(p, t.Mean | t.Covariance))
    conditions = (*moments, *(p.args[2] for p in parts if isinstance(p, t.Density)))
    given = {slot for each in conditions for slot in each.args if isinstance(slot, t.Slot)}
    found = {
        s.args[0] for s in given if s.args[1] is t.ZERO and s.having(s.args[0], t.ONE) in given
    }
    for part in (p for p in parts if isinstance(p, t.Slot | t.Indicator)):
        if part.name not in ("", "=") or part.args[1] not in (t.ZERO, t.ONE, part.args[0]):
            found.discard(part.args[0])
    return {t.as_variable(each).stem for each in found}


def _outside_moments(term: Term) -> Iterable[Term]:
    if isinstance(term, Sym):
        yield term
    elif not isinstance(term, t.Mean | t.Covariance | t.Density):
        for arg in term.args:
            if not (isinstance(term, t.Integral) and term.variable in arg.walk()):
                yield from _outside_moments(arg)


def _looks_random(stem: Stem) -> bool:
    is_latin_capital = stem.is_capital and stem.letter.isascii() and stem.letter not in "NI"
    return is_latin_capital or "hat" in stem.marks or stem.letter in vocabulary.USUALLY_RANDOM
