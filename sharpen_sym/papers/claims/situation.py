"""One relation under its assumptions: all that a world must know to try it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from sharpen_sym.checking.worlds import distributions as laws
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.papers.claims.kinds import MOMENTS, is_ours, outside_moments, setting_of
from sharpen_sym.papers.claims.stipulations import Relation, Stipulations, covers
from sharpen_sym.results.object_claim import OF_MATRICES, Trait

_JUMPY = ("rank", "pseudoinverse", "max", "min", "sgn", "floor", "ceil")
_OF_VARIANCES = {Trait.MATRIX, Trait.SQUARE, Trait.SYMMETRIC, Trait.SEMIDEFINITE}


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
                facts.Restricts(t.Indicator(left, right, name=sign), t.ONE),
            ]
        sides = (relation.left, relation.right)
        self.rows = [*self._rows(sides, known)]
        self.setting = setting = setting_of(sides, known + self.rows, said)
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
                    vector = t.Matrix(
                        t.Ranged(j, t.Matrix(entry, name="row"), t.ONE, last, name="…")
                    )
                    words = f"{stem.shown('i')} is a {kind} of {whole.letter}"
                    yield facts.Defines(Sym(i, stem=stem), vector, None, words, frozenset([i]))

    def _curved(self) -> Iterator[facts.Fact]:
        """Convex functions: a line, a parabola, a kink and an exponential, with free weights."""
        for trait, sign in ((Trait.CONVEX, t.ONE), (Trait.CONCAVE, t.MINUS_ONE)):
            for stem in sorted(self.said.having(trait)):
                x, a, b, c, d, e = (Sym(stem=Stem(f"{k}{stem.letter}″")) for k in "xabcde")
                bent = t.Plus(
                    t.Power(t.Times(c, x), t.TWO),
                    t.builtin("bars", t.minus(t.Times(d, x), a)),
                    t.builtin("exp", t.Times(e, x)),
                )
                curve = t.Plus(a, t.Times(b, x), t.Times(sign, bent))
                yield facts.Defines(t.Call(Sym(stem=stem), x), curve)

    @cached_property
    def named(self) -> set[Stem]:
        """The variables that have a named law."""
        return {fact.left.stem for fact in self.setting.facts if type(fact) is facts.Follows}

    @cached_property
    def range_conditions(self) -> list[Term]:
        """What is assumed of all the members of a symbol, and what laws ask of their parameters."""
        setting, said = self.setting, self.said
        found = [
            fact.left
            for fact in setting.conditions
            if all(said.running(each) == {*each.args} for each in t.symbols(fact.left))
        ]
        wholes = {*setting.counts, *setting.indices}
        for fact in (each for each in setting.facts if type(each) is facts.Follows):
            with suppress(Unsupported):  # such as the law of a matrix
                valid = laws.law_of(fact.right, conventions.USUAL).valid
                found += [test for test in valid if setting.reach(test).isdisjoint(wholes)]
        return found

    @cached_property
    def has_extremes(self) -> bool:
        """Whether extreme parameters or rare outcomes may matter."""
        setting = self.setting
        if not self.is_delicate:
            return bool(self.named) and not self.is_fragile
        has_law = any(isinstance(part, t.Pdf | t.Density) for part in setting.parts)
        bounds_member = any(s.args for f in setting.conditions for s in t.symbols(f.left))
        return bool(setting.random or has_law or bounds_member) and not self.is_rough

    @cached_property
    def is_fragile(self) -> bool:
        """Whether it has estimates that are made for values of the usual size."""
        return self.is_rough or any(
            type(part) is t.Derivative
            or (type(part) is t.Integral and part.args[2:])
            or (type(part) is t.Ranged and part.args[3] is t.INFINITY)
            or part.name.startswith("lim")
            for part in self.setting.parts
        )

    @cached_property
    def variables(self) -> list[Term]:
        """Those that every table needs, whatever the claim asks for."""
        setting = self.setting
        found: list[Term] = [
            p for p in setting.parts if type(p) is Sym and p.stem in setting.random
        ]
        values = {x for variable, x in self.observations if variable is not x and variable in found}
        found = [each for each in found if each not in values]
        for name in (each for statement in self.said.independences for each in statement.given):
            found += [name] * (not any(covers(name, each) for each in found))
        return [each for each in found if not each.args and each.stem not in self.named]

    @cached_property
    def observations(self) -> list[tuple[Term, Term]]:
        """Each variable with a symbol for one of its values, as in P(X = x)."""
        parts = self.setting.parts
        pairs = [(p.args[0], p.args[1]) for p in parts if type(p) is t.Slot]
        moved = {p.args[0]: p.args[2] for p in parts if type(p) is t.Substituted}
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
    def is_delicate(self) -> bool:
        """Whether it may hold for typical values and fail for special ones."""
        parts = self.setting.parts
        return self.relation.sign != "=" or any(
            type(p) is t.Indicator or p.name in _JUMPY for p in parts
        )

    @property
    def is_strict(self) -> bool:
        return self.relation.sign in "<>≺≻≠"

    @cached_property
    def is_rough(self) -> bool:
        """Whether a value comes from an iteration, whose error is not bounded."""
        roots = (p for p in self.setting.parts if type(p) is t.Power and p.args[1].has(t.Quotient))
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

    def is_free_number(self, symbol: Term) -> bool:
        """Whether it is a real number or an entry that can change without breaking a trait."""
        setting, stem = self.setting, symbol.stem
        if type(symbol) is not Sym or stem in (*setting.counts, *setting.indices):
            return False
        if stem in setting.shapes.ranks or setting.definitions.get(stem):
            return False
        if (array := setting.arrays.get(stem)) is None:
            return True
        traits = self.said.traits.get(array, set()) - {Trait.VECTOR, Trait.MATRIX, Trait.SQUARE}
        has_role = array in (*setting.random, *self.spreads, *self.totals)
        return not (traits or has_role or setting.definitions.get(array))

    def sets_entry(self, equation: Relation) -> bool:
        """As x_1 = 0 does, of a vector x."""
        return equation.left.stem in self.setting.arrays and self.is_free_number(equation.left)

    def named_by(self, equation: Relation) -> Term | None:
        """The μ of E[X] = μ or the σ of Var(X) = σ², if it is free to take any value."""
        moment, _, value = equation
        is_variance = type(moment) is t.Covariance and moment.args[1] is moment.args[2]
        name = t.unsquared(value) if is_variance else value
        is_plain = not any(each.stem in self.setting.random for each in outside_moments(moment))
        if type(name) is not Sym or name in t.free(moment) or name.stem in self.setting.random:
            return None
        is_whole = name.stem in (*self.setting.counts, *self.setting.indices)
        is_free = not (is_whole or is_ours(name.stem) or self.setting.definitions.get(name.stem))
        traits = self.said.traits.get(name.stem, set()) & OF_MATRICES
        if traits - (_OF_VARIANCES if is_variance else {Trait.MATRIX}):
            return None
        return name if is_free and is_plain else None

    @cached_property
    def totals(self) -> dict[Stem, Term]:
        """What the entries of a vector sum to, where its place in a law says so."""
        found: dict[Stem, Term] = {}
        for law in (part for part in self.setting.parts if type(part) is t.Pdf):
            value, *parameters = law.args
            if law.name == "dirichlet":
                found[value.stem] = t.ONE
            for each in parameters if law.name == "multinomial" else ():
                is_chances = each.stem in self.setting.shapes.ranks
                found |= {each.stem: t.ONE} if is_chances else {value.stem: each}
        return found

    @cached_property
    def spreads(self) -> set[Stem]:
        """The symbols that are assumed to be variances."""
        laws = (
            part for part in self.setting.parts if type(part) is t.Pdf and part.name == "normal"
        )
        found = {each.stem for law in laws for each in law.args[2:]}
        variances = (e for e in self.said.equations if type(e.left) is t.Covariance)
        return found | {e.right.stem for e in variances if e.left.args[1] is e.left.args[2]}
