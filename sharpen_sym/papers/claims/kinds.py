"""Which symbols of a lone claim are arrays, and which are random."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sharpen_sym.checking.worlds.setting import Setting, Supposition
from sharpen_sym.expr import facts, vocabulary
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.facts import Declared, Fact, Rank, Structure
from sharpen_sym.expr.shapes import Nonconforming
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.claims.stipulations import Stipulations
from sharpen_sym.results.object_claim import OF_MATRICES, SQUARE, Trait

MOMENTS = (t.Mean, t.Covariance)
_TAKE_ARRAYS = ("transpose", "inner", "diag", "vec", "norm")


def is_ours(stem: Stem) -> bool:
    """Whether it is no symbol of the author's: I, a vector of ones, or one that we brought in."""
    return stem.letter in ("I", "1") or stem.letter.endswith("″")


def outside_moments(term: Term) -> Iterator[Term]:
    """The symbols that have one value, though they may be random."""
    if isinstance(term, Sym):
        yield term
    args = term.args[1:] if type(term) is t.Slot else term.args
    for arg in args[:1] if isinstance(term, MOMENTS) else args:
        found = outside_moments(arg)
        yield from (s for s in found if not (isinstance(term, t.Binder) and s is term.variable))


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
        found = {part.stem for part in self.parts} & self.model.declared.random
        found |= {fact.left.stem for fact in self.facts if type(fact) is facts.Follows}
        # The x of p(x) is the X that is declared, or that P(X = x) names.
        names = {part.args[0].stem for part in self.parts if type(part) is t.Slot}
        names |= self.model.declared.random
        found |= {s for s in names if s.is_capital and t.as_variable(Sym(stem=s)).stem in names}
        observed = [each for part in self.parts if type(part) is t.Slots for each in part.args]
        moments = [part for part in self.parts if isinstance(part, MOMENTS)]
        for term in (*moments, *(each for each in observed if type(each) is not t.Slot)):
            parts = self.unfolded(term)
            found |= {p.args[0].stem for p in parts if type(p) is t.Slot or p.name == "occurs"}
            found |= set(filter(_looks_random, self._candidates(term)))
        certain = {each.stem for side in self.sides for each in outside_moments(side)}
        for body in (body for moment in moments for body in moment.args[1:]):
            if found.isdisjoint(leaf.stem for leaf in self.leaves(body)):
                found |= self._candidates(body) - certain
        return frozenset(stem for stem in found if not self.definitions.get(stem))

    def _candidates(self, term: Term) -> set[Stem]:
        """The symbols in it that could be random. A matrix is a coefficient."""
        args = (arg for part in self.unfolded(term) for arg in t.fixed_args(part))
        fixed = self.constant | {each.stem for arg in args for each in t.symbols(arg)}
        stems = {leaf.stem for leaf in self.leaves(term)} - fixed
        return {s for s in stems if not (is_ours(s) or self.shapes.ranks.get(s) is Rank.MATRIX)}


def _looks_random(stem: Stem) -> bool:
    is_capital = stem.is_capital and stem.letter.isascii()
    return is_capital or "hat" in stem.marks or stem.letter in vocabulary.USUALLY_RANDOM


def setting_of(sides: Sequence[Term], known: Sequence[Fact], said: Stipulations) -> Setting:
    """Raises `Nonconforming` if the shapes cannot fit."""
    parts = [part for term in (*sides, *(fact.right for fact in known)) for part in term.walk()]
    declared, constant = _declared(parts, said), said.having(Trait.CONSTANT)
    numbers = _likely_numbers(parts, known) if said.meaning.arrays else set()
    try:
        ranks = dict.fromkeys(numbers, Rank.SCALAR) | declared.ranks
        return _LoneSetting(sides, known, replace(declared, ranks=ranks), constant)
    except Nonconforming:
        return _LoneSetting(sides, known, declared, constant)


def _declared(parts: Sequence[Term], said: Stipulations) -> Declared:
    declared = Declared(sizes=dict(said.sizes), whole=said.having(Trait.INTEGER))
    declared.random = said.having(Trait.RANDOM) | said.having(Trait.EVENT)
    ordered = (c for c in said.conditions if c.sign in "<≤>≥")
    numbers = [side for each in ordered for side in (each.left, each.right)]
    numbers += [each for pair in said.sizes.values() for size in pair for each in t.symbols(size)]
    declared.ranks = {each.stem: Rank.SCALAR for each in numbers}
    for stem in {*said.traits, *said.sizes}:
        traits, columns = said.traits[stem], said.sizes.get(stem, (None, None))[1]
        if columns is t.ONE or Trait.VECTOR in traits:
            declared.ranks[stem] = Rank.VECTOR
        elif columns or traits & OF_MATRICES:
            declared.ranks[stem] = Rank.MATRIX
        elif Trait.NUMBER in traits:
            declared.ranks[stem] = Rank.SCALAR
        if traits & SQUARE or (Trait.ORTHOGONAL in traits and Trait.VECTOR not in traits):
            declared.structures[stem] = Structure.SYMMETRIC  # which makes it square
    for ones in (p for p in parts if p.stem.letter == "1" and p.stem.below.isalpha()):
        declared.sizes[ones.stem] = (t.letter(ones.stem.below), t.ONE)
    return declared


def _likely_numbers(parts: Sequence[Term], known: Sequence[Fact]) -> set[Stem]:
    """Beside declared arrays: the small letters that nothing shows to be vectors."""
    takers = (
        p for p in parts if p.name.partition(" ")[0] in _TAKE_ARRAYS or type(p) is t.Derivative
    )
    shown = [arg for part in takers for arg in part.args[:1]]
    for fact in (each for each in known if type(each) is not facts.Restricts):
        is_law = type(fact) is facts.Follows
        shown += [fact.left, *(fact.right.args[1:2] if is_law else [fact.right])]
    stems = {p.stem for p in parts if type(p) is Sym} - {
        s for term in shown for s in _operands(term)
    }
    return {stem for stem in stems if stem.letter.islower() and "bold" not in stem.marks}


def _operands(term: Term) -> Iterator[Stem]:
    """The symbols that may be what makes the term a vector."""
    if isinstance(term, Sym):
        yield term.stem
    elif isinstance(term, t.Plus | t.Times):
        for arg in term.args if type(term) is t.Plus else term.args[-1:]:
            yield from _operands(arg)
