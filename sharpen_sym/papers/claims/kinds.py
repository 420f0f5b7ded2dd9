"""Decide which symbols of a lone claim are arrays, and which are random.

`setting_of` builds the claim's `Setting`. It differs from that of a step in a document, for it
goes by the assumptions first, and guesses less.

A *lone claim* stands outside any document. A `Setting` holds the kinds of its symbols, and lists
all its subterms as `parts`. A *stem* is a symbol without the values of its indices. A *moment* is a
mean or a covariance, and a `Slot` is the X = x of P(X = x).

For example, in E[aX] = a E[X], X is random because it is a capital inside a moment, and a is not.
To change that guess, see `_looks_random` and `_LoneSetting._find_random`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sharpen_sym.catalog.traits import OF_MATRICES, SQUARE, Trait
from sharpen_sym.checking.worlds.setting import MOMENTS, Setting, Supposition, fixed_stems
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Fact, Rank
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.claims.stipulations import Stipulations

_TAKE_ARRAYS = ("transpose", "inner", "diag", "vec", "norm")


def is_auxiliary(stem: Stem) -> bool:
    """Whether it is no symbol of the author's: I, a vector of ones, or one that we brought in."""
    return stem.letter in ("I", "1") or stem.letter.endswith("″")


def outside_moments(term: Term) -> Iterator[Term]:
    """The symbols that have one value, though they may be random."""
    if isinstance(term, Sym):
        yield term
    args = term.args
    if isinstance(term, t.Slot):
        args = (term.value,)
    elif isinstance(term, MOMENTS):
        args = (term.given,)
    bound = term.variable if isinstance(term, t.Binder) else None
    for arg in args:
        yield from (symbol for symbol in outside_moments(arg) if symbol is not bound)


def stems_outside_moments(*terms: Term) -> set[Stem]:
    return {symbol.stem for term in terms for symbol in outside_moments(term)}


class _LoneSetting(Setting):
    def __init__(
        self, sides: Sequence[Term], known: Sequence[Fact], declared: Declared, constant: set[Stem]
    ) -> None:
        self.constant = constant
        super().__init__(sides, known, Supposition(declared))
        # Only if both sides have a derivative can a symbol be meant to vary with its variable.
        is_varying = all(side.has(t.Derivative) for side in sides)
        self.moving = self.moving - constant if is_varying else frozenset()

    def _find_random(self) -> frozenset[Stem]:
        """What is declared random or conditioned on; and inside a moment, what custom makes so."""
        found = self._stated_random()
        observed = [each for part in self.parts if type(part) is t.Slots for each in part.args]
        events = [each for each in observed if type(each) is not t.Slot]
        moments = [part for part in self.parts if isinstance(part, MOMENTS)]
        for term in (*moments, *events):
            for part in self.unfolded(term):
                if type(part) is t.Slot or part.name == "occurs":
                    found.add(part.operand.stem)
            found.update(filter(_looks_random, self._candidates(term)))
        # If a moment has nothing random so far, take its symbols that occur only inside moments.
        certain = stems_outside_moments(*self.sides)
        for moment in moments:
            _, *bodies = moment.args
            for body in bodies:
                if found.isdisjoint(leaf.stem for leaf in self.leaves(body)):
                    found |= self._candidates(body) - certain
        return frozenset(stem for stem in found if not self.definitions.get(stem))

    def _stated_random(self) -> set[Stem]:
        declared = self.model.declared.random
        found = {part.stem for part in self.parts} & declared
        found |= {fact.left.stem for fact in self.follows}
        # The x of p(x) is the X that is declared, or that P(X = x) names.
        names = declared | {part.variable.stem for part in self.parts if type(part) is t.Slot}
        found |= {s for s in names if s.is_capital and t.as_variable(Sym(stem=s)).stem in names}
        return found

    def _candidates(self, term: Term) -> set[Stem]:
        """The symbols in it that could be random. A matrix is a coefficient."""
        fixed = self.constant | fixed_stems(self.unfolded(term))
        stems = {leaf.stem for leaf in self.leaves(term)} - fixed
        return {
            s for s in stems if not (is_auxiliary(s) or self.shapes.ranks.get(s) is Rank.MATRIX)
        }


def _looks_random(stem: Stem) -> bool:
    is_capital = stem.is_capital and stem.letter.isascii()
    return is_capital or "hat" in stem.marks or stem.letter in conventions.USUALLY_RANDOM


def setting_of(sides: Sequence[Term], known: Sequence[Fact], assumed: Stipulations) -> Setting:
    """The setting of a claim. Raises `Nonconforming` if the shapes cannot fit."""
    parts = [part for term in (*sides, *(fact.right for fact in known)) for part in term.walk()]
    declared, constant = _declared(parts, assumed), assumed.having(Trait.CONSTANT)
    numbers = _likely_numbers(parts, known) if assumed.meaning.arrays else set()
    try:
        ranks = dict.fromkeys(numbers, Rank.SCALAR) | declared.ranks
        return _LoneSetting(sides, known, replace(declared, ranks=ranks), constant)
    except Nonconforming:
        return _LoneSetting(sides, known, declared, constant)


def _declared(parts: Sequence[Term], assumed: Stipulations) -> Declared:
    declared = Declared(sizes=dict(assumed.sizes), whole=assumed.having(Trait.INTEGER))
    declared.random = assumed.having(Trait.RANDOM) | assumed.having(Trait.EVENT)
    declared.ranks = {each.stem: Rank.SCALAR for each in _stated_numbers(assumed)}
    for stem in {*assumed.traits, *assumed.sizes}:
        traits = assumed.traits[stem]
        _, columns = assumed.sizes.get(stem, (None, None))
        if columns is t.ONE or Trait.VECTOR in traits:
            declared.ranks[stem] = Rank.VECTOR
        elif columns or traits & OF_MATRICES:
            declared.ranks[stem] = Rank.MATRIX
        elif Trait.NUMBER in traits:
            declared.ranks[stem] = Rank.SCALAR
        if traits & SQUARE or (Trait.ORTHOGONAL in traits and Trait.VECTOR not in traits):
            declared.structures[stem] = Trait.SYMMETRIC  # which makes it square
    for part in parts:
        if part.stem.letter == "1" and part.stem.below.isalpha():  # the vector of ones 1_n
            declared.sizes[part.stem] = (t.letter(part.stem.below), t.ONE)
    return declared


def _stated_numbers(assumed: Stipulations) -> Iterator[Term]:
    """The sides of the assumed inequalities, and the symbols in the sizes of arrays."""
    for condition in assumed.conditions:
        if condition.sign in "<≤>≥":
            yield from condition.sides
    for shape in assumed.sizes.values():
        for size in shape:
            yield from t.symbols(size)


def _likely_numbers(parts: Sequence[Term], known: Sequence[Fact]) -> set[Stem]:
    """The small letters that nothing shows to be vectors, for a claim with declared arrays."""
    possible_vectors: list[Term] = []
    for part in parts:
        if part.name.partition(" ")[0] in _TAKE_ARRAYS or type(part) is t.Derivative:
            possible_vectors += part.args[:1]
    for fact in known:
        if type(fact) is facts.Follows:
            possible_vectors += [fact.left, *fact.pdf.parameters[:1]]
        elif type(fact) is not facts.Restricts:
            possible_vectors += [fact.left, fact.right]
    stems = {part.stem for part in parts if type(part) is Sym}
    stems -= {stem for term in possible_vectors for stem in _operands(term)}
    return {stem for stem in stems if stem.letter.islower() and "bold" not in stem.marks}


def _operands(term: Term) -> Iterator[Stem]:
    """The symbols that may be what makes the term a vector."""
    if isinstance(term, Sym):
        yield term.stem
    elif isinstance(term, t.Plus | t.Times):
        for arg in term.args if type(term) is t.Plus else term.args[-1:]:
            yield from _operands(arg)
