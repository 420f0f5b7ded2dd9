"""What all the worlds of one step share: the kinds of its symbols, and the facts that it uses.

`Setting` sorts the facts, and then classifies the symbols by where they stand: as arrays, random
variables, counts, indices and so on. Each such attribute is found by one `_find_...` method.

A *stem* is a symbol without its indices: x_1 and x_2 share one. A *moment* is a mean or a
covariance. A *slot* is a variable with an observed value, as in P(X = x).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Defines, Equals, Fact, Rank, Restricts
from sharpen_sym.expr.ranks import stem_of
from sharpen_sym.expr.shapes import Shapes, infer_shapes
from sharpen_sym.expr.terms import Stem, Sym, Term

# Given this variable, the others are independent.
Hub = tuple[Term, frozenset[Stem]]
MOMENTS = (t.Mean, t.Covariance)
_TAKE_WHOLE_NUMBERS = ("binomial", "bernoulli", "poisson", "geometric", "factorial")


@dataclass(frozen=True)
class Supposition:
    """What is taken to be so, beyond the facts."""

    declared: Declared
    choices: conventions.Choices = field(default_factory=lambda: conventions.USUAL)
    independent: bool = False
    identical: bool = False  # x_1, x_2, ... have one distribution
    hub: Hub | None = None
    symmetric: frozenset[str] = frozenset()  # letters of matrices guessed to be symmetric
    scalar: bool = False  # matrices are 1 by 1


class Setting:
    """The sides of a step with the facts that it uses. Raises `Nonconforming` if no shapes fit."""

    def __init__(self, sides: Sequence[Term], used: Sequence[Fact], model: Supposition) -> None:
        self.sides, self.facts, self.model = sides, used, model
        self._sort_facts()
        stated = [fact for fact in used if not isinstance(fact, Restricts)]
        terms = [*sides, *(term for fact in stated for term in (fact.left, fact.right))]
        self.parts = list(dict.fromkeys(part for term in terms for part in term.walk()))
        self._unfolded: dict[Term, tuple[Term, ...]] = {}
        self._reach: dict[Term, frozenset[Stem]] = {}
        self.degrees: dict[Term, int] = {}  # the cache of `named_variables.degree_of`
        self.has_densities = any(isinstance(part, t.Density) for part in self.parts)

        # Each of these may use those before it.
        self.shapes = self._find_shapes(stated)
        self.arrays = self._find_arrays()
        self.random = self._find_random()
        self.observed = self._find_observed()
        self.binary = _binary_variables(self.parts) | self._find_stated_binary()
        # Random vectors that need enough values for a covariance of full rank.
        self.with_variance = [f.left.stem for f in used if isinstance(f, facts.HasVariance)]
        self.counts, self.indices = self._find_whole_numbers()
        self.equated_indices = list(self._find_equated_indices())
        equated = (stem for stem, _ in self.equated_indices)
        self.indices = list(dict.fromkeys([*self.indices, *equated]))
        self.lengths = self._find_lengths()
        self.moving = frozenset(self._find_moving())
        self.covariances = {stem_of(each) for each in self._find_definite()}
        self.in_series = self._find_in_series()
        self.carried = _carried_integrals(sides)

    def _find_stated_binary(self) -> set[Stem]:
        """The random variables that are said to be integers from 0 to 1."""
        stated = {fact.left for fact in self.restrictions}
        found = set()
        for stem in self.model.declared.whole & set(self.random):
            x = t.Sym(stem=stem)
            if {t.Indicator(x, t.ZERO, name="≥"), t.Indicator(x, t.ONE, name="≤")} <= stated:
                found.add(t.as_variable(x).stem)
        return found

    def _sort_facts(self) -> None:
        self.values = {fact.left: fact for fact in self.facts if isinstance(fact, Equals)}
        self.restrictions = [fact for fact in self.facts if isinstance(fact, Restricts)]
        # Those that bound all the elements of a symbol alike.
        self.conditions = [fact for fact in self.restrictions if not fact.is_of_one]
        self.follows = [fact for fact in self.facts if isinstance(fact, facts.Follows)]
        # In these two, the latest fact comes first.
        self.definitions: dict[Stem | None, list[Defines]] = defaultdict(list)
        # Distributions, means and variances, by the type of the fact and its variable.
        self.laws: dict[tuple[type, Stem], list[Defines]] = defaultdict(list)
        for fact in reversed(self.facts):
            if type(fact) is Defines:
                self.definitions[facts.head(fact.left)].append(fact)
            elif isinstance(fact, Defines):
                self.laws[type(fact), t.as_variable(fact.left).stem].append(fact)

    def about(self, term: Term) -> list[Fact]:
        """The facts that give this term a value or a distribution."""
        found: list[Fact] = [self.values[term]] if term in self.values else []
        if isinstance(term, Sym | t.Density):
            found += self.definitions.get(facts.head(term), ())
        if isinstance(term, Sym) and self.laws:
            stem = t.as_variable(term).stem
            for (_, variable), listed in self.laws.items():
                if variable == stem:
                    found += listed
        return found

    def unfolded(self, term: Term) -> tuple[Term, ...]:
        """Its parts, and those of all that it is defined by."""
        if term not in self._unfolded:
            found = dict.fromkeys(term.walk())
            waiting = list(found) if self.facts else []
            while waiting:
                for fact in self.about(waiting.pop()):
                    new = [part for part in fact.right.walk() if part not in found]
                    waiting += new
                    found |= dict.fromkeys(new)
            self._unfolded[term] = tuple(found)
        return self._unfolded[term]

    def leaves(self, term: Term) -> list[Term]:
        """The symbols on which it depends in the end."""
        parts = self.unfolded(term)
        bound = {part.variable for part in parts if isinstance(part, t.Binder)}
        found = (part for part in parts if isinstance(part, Sym | t.Opaque) and part not in bound)
        return [each for each in found if not self.definitions.get(each.stem)]

    def reach(self, term: Term) -> frozenset[Stem]:
        """The stems on which the value may depend.

        Frames share a value if they agree on these. So a stem too many only costs time, but a
        missing one gives a wrong value.
        """
        if (found := self._reach.get(term)) is None:
            found = frozenset().union(*map(self.reach, term.args))
            if isinstance(term, Sym):
                found |= {term.stem, self.arrays.get(term.stem, term.stem)}
            for fact in self.about(term) if self.facts else ():
                for part in self.unfolded(fact.right):
                    if isinstance(part, Sym):
                        found |= {part.stem, self.arrays.get(part.stem, part.stem)}
            # A moment averages its random variables out, except for those that are given.
            if isinstance(term, MOMENTS):
                found = (found - self.random) | self.reach(term.given)
            self._reach[term] = found
        return found

    def is_random(self, term: Term) -> bool:
        """Whether the value may depend on a random variable."""
        return not self.reach(term).isdisjoint(self.random)

    def _find_shapes(self, stated: list[Fact]) -> Shapes:
        groups: list[Sequence[Term]] = [self.sides]
        for fact in stated:
            if isinstance(fact, facts.Follows):
                groups.append([fact.right])
            elif isinstance(fact, facts.HasVariance):
                groups.append([t.Covariance(t.NOTHING, fact.left, fact.left), fact.right])
            else:
                groups.append([fact.left, fact.right])
        for call in (part for part in self.parts if type(part) is t.Call):
            for fact in self.definitions.get(facts.head(call), ()):
                groups += zip(facts.arguments(fact.left), call.arguments, strict=False)
        across = self.model.choices[conventions.LAYOUT] == "numerator"
        return infer_shapes([] if self.model.scalar else groups, self.model.declared, across)

    def _find_arrays(self) -> dict[Stem, Stem]:
        """The vector or matrix of which a symbol is an entry, unless the entries define it."""
        found = {}
        for entry in (part.stem for part in self.parts if type(part) is Sym and part.args):
            if array := self.shapes.array_of(entry):
                formulas = (fact.right for fact in self.definitions.get(array, ()))
                if not any(entry in stems_in(formula) for formula in formulas):
                    found[entry] = array
        return found

    def _find_random(self) -> frozenset[Stem]:
        """The variables that have a distribution, are conditioned on, or are averaged over."""
        moments = [part for part in self.parts if isinstance(part, MOMENTS)]
        if not moments and not self.laws:
            return frozenset()
        certain = {each.stem for side in self.sides for each in _outside_moments(side)}
        found = {fact.left.stem for listed in self.laws.values() for fact in listed}
        bodies, events = [], []
        for moment in moments:
            given, *operands = moment.args
            bodies += operands
            for condition in given.args:
                if type(condition) is t.Slot:
                    found.add(condition.variable.stem)
                else:
                    events.append(condition)
        for body in (*bodies, *events):
            self._add_random(body, certain, found)
        return frozenset(found)

    def _add_random(self, body: Term, certain: set[Stem], found: set[Stem]) -> None:
        """Add to `found` the symbols that are likely to be random in the body of a moment."""
        parts = self.unfolded(body)
        found |= {part.operand.stem for part in parts if part.name == "occurs"}
        fixed = fixed_stems(parts)
        stems = (part.stem for part in parts if isinstance(part, Sym))
        leaves = [stem for stem in stems if stem not in fixed and not self.definitions.get(stem)]
        found |= self.model.declared.random.intersection(leaves)
        unsure = [stem for stem in leaves if stem not in certain]
        if not found.isdisjoint(leaves):  # Beside a random vector, a matrix is a coefficient.
            unsure = [stem for stem in unsure if self.shapes.ranks.get(stem) is not Rank.MATRIX]
        found.update(filter(_looks_random, unsure))
        if found.isdisjoint(leaves):
            found.update(unsure)

    def _find_observed(self) -> dict[Stem, Term]:
        """The random variables whose single values matter, as in P(X = x) or P(X < 1)."""
        found: list[Term] = []
        for part in self.parts:
            if isinstance(part, t.Indicator):
                found += (each for each in t.symbols(part) if each.stem in self.random)
        found += (p.operand for p in self.parts if isinstance(p, t.Slot) or p.name == "occurs")
        return {t.as_variable(each).stem: each for each in found}

    def _array_sizes(self) -> list[Term]:
        return [size for shape in self.shapes.sizes.values() for size in shape]

    def _find_whole_numbers(self) -> tuple[list[Stem], list[Stem]]:
        """The counts, such as n, and the indices, such as i, which are drawn smaller."""
        counts = self._array_sizes()
        indices: list[Term] = []
        for part in self.parts:
            new_counts, new_indices = self._whole_numbers_in(part)
            counts += new_counts
            indices += new_indices
        bound = {part.variable.stem for part in self.parts if isinstance(part, t.Ranged)}
        larger = [s for s in self._size_symbols(counts) if not (s in bound and s.letter == "n")]
        return larger, [stem for stem in self._size_symbols(indices) if stem not in larger]

    def _whole_numbers_in(self, part: Term) -> tuple[Sequence[Term], Sequence[Term]]:
        """The terms that this one part uses as counts, and those that it uses as indices."""
        if isinstance(part, t.Ranged):
            return [part.last], [part.first]
        if isinstance(part, Sym):
            counts = [part] if self._looks_like_count(part.stem) else []
            is_declared = part.stem in self.model.declared.whole
            return counts, (*part.args, part) if is_declared else part.args
        if part.name in _TAKE_WHOLE_NUMBERS:
            is_binomial = part.name == "binomial"
            if isinstance(part, t.Pdf):
                return part.parameters[:1] if is_binomial else (), [part.value]
            return part.args[:1] if is_binomial else (), part.args
        if part.name == "entry":
            return (), part.args[1:]
        if isinstance(part, t.Power) and part.base is t.MINUS_ONE:
            return (), [part.exponent]
        return (), ()

    def _looks_like_count(self, stem: Stem) -> bool:
        is_taken = stem in self.shapes.ranks or stem in self.random
        return stem.letter in "nN" and not stem.marks and not is_taken

    def _find_equated_indices(self) -> Iterator[tuple[Stem, Stem]]:
        """Each letter that a condition equates with an index, as δ_ij does, and that index."""
        for part in self.parts:
            if isinstance(part, t.Indicator) and part.name in ("=", "≠"):
                for one, other in (part.args, part.args[::-1]):
                    is_free = type(one) is Sym and not one.args and one.stem not in self.random
                    if is_free and other.stem in self.indices and one.stem not in self.counts:
                        yield one.stem, other.stem

    def _find_lengths(self) -> list[Stem]:
        """The symbols in the lengths of sums and arrays. A world is cheap if these are small."""
        ends = [part.last for part in self.parts if isinstance(part, t.Ranged)]
        return self._size_symbols(ends + self._array_sizes())

    def _size_symbols(self, sizes: list[Term]) -> list[Stem]:
        """The symbols from which these are built by sums, products and definitions."""
        found: dict[Term, None] = {}
        while sizes:
            if (term := sizes.pop(0)) not in found:
                found[term] = None
                if isinstance(term, t.Plus | t.Times | t.Ranged):
                    sizes += term.args
                sizes += [fact.right for fact in self.about(term) if type(fact) is Defines]
        return list(dict.fromkeys(term.stem for term in found if isinstance(term, Sym)))

    def _find_definite(self) -> list[Term]:
        """The terms whose role makes them positive definite, if they are matrices."""
        found = [fact.right for fact in self.facts if isinstance(fact, facts.HasVariance)]
        for part in self.parts:
            found += _definite_operands(part)
        for term in found:  # The list grows as it is read.
            if isinstance(term, t.Power | t.Plus) or term.name in ("bars", "det"):
                found += term.args
            elif isinstance(term, t.Times):
                arrays = [factor for factor in term.args if self._has_array(factor)]
                if len(arrays) % 2:  # the Σ of AΣAᵀ
                    found.append(arrays[len(arrays) // 2])
        return found

    def _has_array(self, term: Term) -> bool:
        return any(stem_of(part) in self.shapes.ranks for part in term.walk())

    def _find_moving(self) -> Iterator[Stem]:
        """Symbols that are differentiated, and so depend on the variable though none says how."""
        whole = {*self.counts, *self.indices}
        for part in self.parts:
            if isinstance(part, t.Derivative):
                variable, body = part.args
                while isinstance(body, t.Derivative):
                    body = body.body
                reached = self.reach(body)
                if reached.isdisjoint({variable.stem, self.arrays.get(variable.stem)}):
                    called = {p.function.stem for p in self.unfolded(body) if type(p) is t.Call}
                    candidates = reached - whole
                    yield from (candidates & called) or candidates

    def _find_in_series(self) -> set[Stem]:
        """The data and functions that an infinite sum runs through."""
        found = set()
        for series in self.parts:
            if isinstance(series, t.Ranged) and series.last is t.INFINITY:
                found |= {leaf.stem for leaf in self.leaves(series.body) if leaf.args}
                for call in self.unfolded(series.body):
                    if type(call) is t.Call and series.variable in call.arguments[0].walk():
                        found.add(call.function.stem)
        return found


def stems_in(*terms: Term) -> set[Stem]:
    return {symbol.stem for term in terms for symbol in t.symbols(term)}


def fixed_stems(parts: Iterable[Term]) -> set[Stem]:
    """The symbols in indices, in bounds and in the names of functions. None is random."""
    return stems_in(*(arg for part in parts for arg in t.fixed_args(part)))


def _definite_operands(part: Term) -> Sequence[Term]:
    """Covariance and scale parameters, and what stands under a root or in log det."""
    if isinstance(part, t.Pdf) and part.name == "normal":
        return part.parameters[1:]
    if isinstance(part, t.Pdf) and part.name in ("t", "wishart", "inverse wishart"):
        return part.args
    if isinstance(part, t.Power) and part.exponent.has(t.Quotient):
        return [part.base]
    if part.name in ("ln", "any log") and part.operand.name in ("bars", "det"):
        return part.operand.args
    return ()


def _carried_integrals(sides: Sequence[Term]) -> frozenset[Term]:
    """Nested integrals over the same ranges on each side: the step is about their integrands."""
    by_side = [[part for part in side.walk() if type(part) is t.Integral] for side in sides]
    if len(sides) < 2 or not all(found and found[0].body.has(t.Integral) for found in by_side):
        return frozenset()
    ranges = [{(each.variable, *each.limits) for each in found} for found in by_side]
    for integrals, own in zip(by_side, ranges, strict=True):
        if own != ranges[0] or len(integrals) != len(own):
            return frozenset()
    return frozenset().union(*by_side)


def _binary_variables(parts: Sequence[Term]) -> set[Stem]:
    """The variables that are given as 0 and as 1, and that meet no other number."""
    conditions = (p.given for p in parts if isinstance(p, t.Mean | t.Covariance | t.Density))
    given = {slot for each in conditions for slot in each.args if isinstance(slot, t.Slot)}
    zeros = (slot.variable for slot in given if slot.value is t.ZERO)
    found = {variable for variable in zeros if t.Slot(variable, t.ONE) in given}
    for part in parts:
        if isinstance(part, t.Slot | t.Indicator):
            variable, value = part.args
            if part.name not in ("", "=") or value not in (t.ZERO, t.ONE, variable):
                found.discard(variable)
    return {t.as_variable(each).stem for each in found}


def _outside_moments(term: Term) -> Iterator[Term]:
    """The symbols that stand outside every moment, density and integral over a variable."""
    if isinstance(term, Sym):
        yield term
    elif not isinstance(term, t.Mean | t.Covariance | t.Density):
        for arg in term.args:
            if not (isinstance(term, t.Integral) and term.variable in arg.walk()):
                yield from _outside_moments(arg)


def _looks_random(stem: Stem) -> bool:
    is_latin_capital = stem.is_capital and stem.letter.isascii() and stem.letter not in "NI"
    return is_latin_capital or "hat" in stem.marks or stem.letter in conventions.USUALLY_RANDOM
