"""One relation under its assumptions: which symbols are arrays or random, and what is compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sharpen_sym.model.object_claim import Trait
from sharpen_sym.precise.values import Unsupported
from sharpen_sym.refereeing.claims.margins import Relation
from sharpen_sym.refereeing.claims.stipulations import Stipulations
from sharpen_sym.refereeing.claims.structures import OF_MATRICES, SQUARE
from sharpen_sym.refereeing.symbols import facts, vocabulary
from sharpen_sym.refereeing.symbols import terms as t
from sharpen_sym.refereeing.symbols.facts import Declared, Rank, Structure
from sharpen_sym.refereeing.symbols.setting import Model, Setting
from sharpen_sym.refereeing.symbols.shapes import Nonconforming
from sharpen_sym.refereeing.symbols.terms import Stem, Sym, Term

MOMENTS = (t.Mean, t.Covariance)
_OF_VARIANCES = {Trait.MATRIX, Trait.SQUARE, Trait.SYMMETRIC, Trait.SEMIDEFINITE}


def outside_moments(term: Term) -> Iterator[Term]:
    """The symbols that have one value, though they may be random."""
    if isinstance(term, Sym):
        yield term
    args = term.args[1:] if type(term) is t.Slot else term.args
    for arg in args[:1] if isinstance(term, MOMENTS) else args:
        found = outside_moments(arg)
        yield from (s for s in found if not (isinstance(term, t.Binder) and s is term.variable))


class _LoneSetting(Setting):
    def _random(self) -> frozenset[Stem]:
        """What is declared random or conditioned on; and inside a moment, what custom makes so."""
        declared = self.model.declared
        found = {part.stem for part in self.parts if part.stem in declared.random}
        found |= {fact.left.stem for fact in self.facts if type(fact) is facts.Follows}
        events = (
            e for p in self.parts if type(p) is t.Slots for e in p.args if type(e) is not t.Slot
        )
        found |= {s.stem for e in events for s in t.symbols(e) if self._looks_random(s.stem)}
        certain = {each.stem for side in self.sides for each in outside_moments(side)}
        for moment in (part for part in self.parts if isinstance(part, MOMENTS)):
            parts = self.unfolded(moment)
            found |= {p.args[0].stem for p in parts if type(p) is t.Slot or p.name == "occurs"}
            fixed = {s.stem for p in parts for arg in t.fixed_args(p) for s in t.symbols(arg)}
            leaves = {leaf.stem for leaf in self.leaves(moment)} - fixed - declared.real
            leaves -= {stem for stem in leaves if stem.letter.endswith("″")}
            leaves -= {stem for stem in leaves if stem.letter in "I1"} | {*self.shapes.squares}
            found |= {stem for stem in leaves if self._looks_random(stem)}
            if found.isdisjoint(leaf.stem for leaf in self.leaves(moment)):
                found |= {
                    stem
                    for stem in leaves - certain
                    if self.shapes.ranks.get(stem) is not Rank.MATRIX
                }
        return frozenset(found - {stem for stem in found if self.definitions.get(stem)})

    def _looks_random(self, stem: Stem) -> bool:
        is_capital = stem.is_capital and stem.letter.isascii()
        usual = is_capital or "hat" in stem.marks or stem.letter in vocabulary.USUALLY_RANDOM
        return usual and self.shapes.ranks.get(stem) is not Rank.MATRIX


class Situation:
    """Raises `Nonconforming` if the shapes cannot fit."""

    def __init__(
        self, relation: Relation, said: Stipulations, more: Sequence[facts.Fact] = ()
    ) -> None:
        self.relation, self.said = relation, said
        self.conditions = [*said.conditions]
        known = [*said.facts, *more, *self._curved()]
        # As plain facts, they only bring their symbols and shapes in.
        known += (facts.Fact(each.left, each.right) for each in said.equations)
        for left, sign, right in said.conditions:
            known += [
                facts.Fact(left, right),
                facts.Restricts(t.Test(left, right, name=sign), t.ONE),
            ]
        sides = (relation.left, relation.right)
        self.rows = [*self._rows(sides, known)]
        known += self.rows
        parts = [p for term in (*sides, *(f.right for f in known)) for p in term.walk()]
        declared = self._declared(parts)
        numbers = dict.fromkeys(self._likely_numbers(parts, known), Rank.SCALAR)
        try:
            setting = _LoneSetting(
                sides, known, Model(replace(declared, ranks=numbers | declared.ranks))
            )
        except Nonconforming:
            setting = _LoneSetting(sides, known, Model(declared))
        self.setting = setting
        if not all(side.has(t.Slope) for side in sides):
            setting.moving = frozenset()
        setting.moving -= said.having(Trait.CONSTANT)
        for stem in said.sizes.keys() & {part.stem for part in setting.parts}:
            if stem not in setting.shapes.ranks and said.sizes[stem] != (t.ONE, t.ONE):
                raise Unsupported(f"{stem.shown()} is an array, but stands where a number must")
        # Where a variable with a named law has one value, that lies in its support.
        valued = {each.stem for side in sides for each in outside_moments(side)}
        self.conditions += (
            Relation(fact.right, ">", t.ZERO)
            for fact in known
            if type(fact) is facts.Follows and fact.left.stem in valued
        )

    def _rows(self, sides: Sequence[Term], known: Sequence[facts.Fact]) -> Iterator[facts.Fact]:
        """Beside a matrix X, the vector x_i is its row; or its column, if only that fits."""
        said, i, j = self.said, t.letter("i"), t.letter("j″")
        stems = {each.stem for side in sides for each in t.symbols(side)}
        for stem in sorted(stems - {fact.left.stem for fact in known}):
            whole = Stem(stem.letter.upper())
            if stem.arity == 1 and stem.letter.islower() and whole in stems & said.sizes.keys():
                (rows, columns), length = said.sizes[whole], said.sizes.get(stem, (None,))[0]
                if Stem(stem.letter) not in stems and length in (None, rows, columns):
                    is_row = length in (None, columns)
                    entry = t.builtin("entry", Sym(stem=whole), *((i, j) if is_row else (j, i)))
                    kind, last = ("row", columns) if is_row else ("column", rows)
                    vector = t.Cells(t.Ranged(j, t.Cells(entry, name="row"), t.ONE, last, name="…"))
                    words = f"{stem.shown('i')} is a {kind} of {whole.letter}"
                    yield facts.Defines(Sym(i, stem=stem), vector, None, words, frozenset([i]))

    def _curved(self) -> Iterator[facts.Fact]:
        """Convex functions: a line, a parabola, a kink and an exponential, with free weights."""
        for trait, sign in ((Trait.CONVEX, t.ONE), (Trait.CONCAVE, t.MINUS_ONE)):
            for stem in sorted(self.said.having(trait)):
                x, a, b, c, d, e = (Sym(stem=Stem(f"{k}{stem.letter}″")) for k in "xabcde")
                bent = t.Plus(
                    t.Raised(t.Times(c, x), t.TWO),
                    t.builtin("bars", t.minus(t.Times(d, x), a)),
                    t.builtin("exp", t.Times(e, x)),
                )
                curve = t.Plus(a, t.Times(b, x), t.Times(sign, bent))
                yield facts.Defines(t.Invoked(Sym(stem=stem), x), curve)

    def _declared(self, parts: Sequence[Term]) -> Declared:
        said = self.said
        # Here `real` holds what is never random.
        declared = Declared(sizes=dict(said.sizes), real=said.having(Trait.CONSTANT))
        declared.random = said.having(Trait.RANDOM) | said.having(Trait.EVENT)
        declared.whole = said.having(Trait.INTEGER)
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
        sizes = (s for pair in said.sizes.values() for size in pair for s in t.symbols(size))
        declared.ranks |= {size.stem: Rank.SCALAR for size in sizes}
        for each in (p for p in parts if p.stem.letter == "1" and p.stem.below.isalpha()):
            declared.sizes[each.stem] = (t.letter(each.stem.below), t.ONE)
        for condition in said.conditions:
            for side in (condition.left, condition.right) if condition.sign in "<≤>≥" else ():
                declared.ranks |= (
                    {side.stem: Rank.SCALAR} if side.stem not in declared.ranks else {}
                )
        return declared

    def _likely_numbers(self, parts: Sequence[Term], known: Sequence[facts.Fact]) -> Iterator[Stem]:
        """Beside declared arrays: the small letters that are never transposed."""
        arrays = {
            s.stem for p in parts if _takes_arrays(p) for arg in p.args[:1] for s in _operands(arg)
        }
        arrays |= {fact.left.stem for fact in known if not isinstance(fact, facts.Restricts)}
        arrays |= {s.stem for f in known if f.left.has(Sym) for s in _operands(_mean_of(f))}
        for stem in (
            {p.stem for p in parts if type(p) is Sym} - arrays if self.said.meaning.arrays else ()
        ):
            if stem.letter.islower() and "bold" not in stem.marks:
                yield stem

    @cached_property
    def named(self) -> set[Stem]:
        """The variables that have a named law."""
        return {fact.left.stem for fact in self.setting.facts if type(fact) is facts.Follows}

    @cached_property
    def variables(self) -> list[Term]:
        """Those that every table needs, whatever the claim asks for."""
        setting = self.setting
        found: list[Term] = [
            p for p in setting.parts if type(p) is Sym and p.stem in setting.random
        ]
        found += [each for statement in self.said.independences for each in statement.given]
        return [each for each in found if not each.args and each.stem not in self.named]

    @cached_property
    def observations(self) -> list[tuple[Term, Term]]:
        """Each variable with a symbol for one of its values, as in P(X = x)."""
        parts = self.setting.parts
        pairs = [(p.args[0], p.args[1]) for p in parts if type(p) is t.Slot]
        moved = {p.args[0]: p.args[2] for p in parts if type(p) is t.At}
        pairs += [(variable, moved[value]) for variable, value in pairs if value in moved]
        return [(variable, value) for variable, value in pairs if type(value) is Sym]

    @cached_property
    def events(self) -> set[Stem]:
        parts = self.setting.parts
        found = self.said.having(Trait.EVENT) | {
            p.args[0].stem for p in parts if p.name == "occurs"
        }
        averaged = {s.stem for p in parts if isinstance(p, MOMENTS) for s in t.symbols(p.args[-1])}
        averaged |= {p.variable.stem for p in parts if isinstance(p, t.Binder)}
        lone = {v.stem for v, x in self.observations if v is x and v.stem.letter in "ABCDEF"}
        return found | (lone - averaged)

    @cached_property
    def is_rough(self) -> bool:
        """Whether a value comes from an iteration, whose error is not bounded."""
        roots = (p for p in self.setting.parts if type(p) is t.Raised and p.args[1].has(t.Quotient))
        has_root = any(
            not self.setting.reach(p).isdisjoint(self.setting.shapes.ranks) for p in roots
        )
        return has_root or any(p.name == "pseudoinverse" for p in self.setting.parts)

    def require_tabled(self, variable: Term) -> None:
        setting = self.setting
        is_variable = variable.stem in setting.random or any(
            t.as_variable(slot.args[0]).stem == t.as_variable(variable).stem
            for slot in setting.parts
            if type(slot) is t.Slot
        )
        if setting.definitions.get(variable.stem) or variable.stem in self.named or not is_variable:
            raise Unsupported(f"the law of {variable!r} cannot be put in a table")

    def length(self, variable: Term, wholes: Mapping[Stem, int]) -> int:
        rows, _ = self.setting.shapes.sizes.get(variable.stem, (t.ONE, t.ONE))
        return int(rows.name) if rows.name.isdecimal() else wholes.get(rows.stem, 2)

    def named_by(self, equation: Relation) -> Term | None:
        """The μ of E[X] = μ or the σ of Var(X) = σ², if it is free to take any value."""
        moment, _, value = equation
        is_variance = type(moment) is t.Covariance and moment.args[1] is moment.args[2]
        name = t.unsquared(value) if is_variance else value
        is_plain = not any(each.stem in self.setting.random for each in outside_moments(moment))
        if type(name) is not Sym or name in t.free(moment) or name.stem in self.setting.random:
            return None
        is_whole = name.stem in (*self.setting.counts, *self.setting.indices)
        is_free = not (
            is_whole or name.stem.letter in ("I", "1") or self.setting.definitions.get(name.stem)
        )
        traits = self.said.traits.get(name.stem, set()) & OF_MATRICES
        if traits - (_OF_VARIANCES if is_variance else {Trait.MATRIX}):
            return None
        return name if is_free and is_plain else None

    @cached_property
    def spreads(self) -> set[Stem]:
        """The symbols that are assumed to be variances."""
        laws = (
            part for part in self.setting.parts if type(part) is t.Pdf and part.name == "normal"
        )
        found = {each.stem for law in laws for each in law.args[2:]}
        variances = (e for e in self.said.equations if type(e.left) is t.Covariance)
        return found | {e.right.stem for e in variances if e.left.args[1] is e.left.args[2]}

    @cached_property
    def guesses(self) -> list[str]:
        """What was read into the symbols, beyond the assumptions."""
        shapes, said = self.setting.shapes, self.said
        found = [
            f"{stem.shown()} is a {rank}"
            for stem, rank in sorted(shapes.ranks.items())
            if stem not in shapes.declared.ranks
            and stem.letter not in "I1"
            and not stem.letter.endswith("″")
            and not self.setting.definitions.get(stem)
        ]
        random = self.setting.random - said.having(Trait.RANDOM) - said.having(Trait.EVENT)
        names = [stem.shown() for stem in sorted(random) if not stem.letter.endswith("″")]
        found += [f"{', '.join(names)} random"] * bool(names)
        if (
            self.setting.has_densities
            and self.relation.sign != "="
            and not (self.named or self.events)
        ):
            found.append("the variables are discrete")
        found += [fact.words for fact in self.rows]
        found += [f"{stem.shown()} varies" for stem in sorted(self.setting.moving)]
        return found

    @property
    def misspelt(self) -> Stem | None:
        """An array that only the assumptions have, while the claim has one that they have not."""
        shapes, present = self.setting.shapes, {part.stem for part in self.setting.parts}
        undeclared = (stem for stem in shapes.ranks if stem not in shapes.declared.ranks)
        letters = {stem.letter for stem in undeclared if not self.setting.definitions.get(stem)}
        return next((s for s in self.said.sizes if s not in present and s.letter in letters), None)

    @property
    def loose_size(self) -> Stem | None:
        """A letter such as n that may be meant as a size which no assumption names."""
        setting = self.setting
        unnamed = any(stem.letter == "size" for stem in setting.lengths)
        stems = (each.stem for side in setting.sides for each in t.free(side))
        loose = (s for s in stems if s == Stem(s.letter) and s.letter in vocabulary.USUALLY_SIZES)
        taken = {*setting.lengths, *setting.shapes.ranks}
        return next((stem for stem in loose if unnamed and stem not in taken), None)


def _takes_arrays(part: Term) -> bool:
    return (
        part.name in ("transpose", "inner", "diag", "vec")
        or part.name.startswith("norm ")
        or (part.name == "norm" or type(part) is t.Slope)
    )


def _mean_of(fact: facts.Fact) -> Term:
    """The side of an assumption that has the shape of a random variable."""
    if type(fact) is facts.Follows:
        return fact.right.args[1] if fact.right.args[1:] else t.ZERO
    return fact.right


def _operands(term: Term) -> Iterator[Term]:
    """The symbols that may be what makes the term a vector."""
    if isinstance(term, Sym):
        yield term
    elif isinstance(term, t.Plus | t.Times):
        for arg in term.args if type(term) is t.Plus else term.args[-1:]:
            yield from _operands(arg)
