"""One relation under its assumptions: all that a world must know to try it.

A `Situation` holds the `Setting`, and the facts about the claim that do not depend on the seed:
which variables go into the joint table, which symbols are free, and how hard the search must be.

A *world* is one choice of values and distributions for the symbols, drawn from a seed. Its *joint
table* has a column for each random variable with no named distribution, and a row for each outcome.
The `Setting` says which symbols are arrays, random, counts or indices. Its `parts` are all the
subterms, `follows` are the assumptions such as X ~ N(0, 1), and `reach(term)` gives the stems on
which a term depends. A *stem* is a symbol without the values of its indices: x_1 and x_i share one.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from sharpen_sym.catalog.traits import OF_MATRICES, Trait
from sharpen_sym.checking.worlds import distributions
from sharpen_sym.checking.worlds.setting import MOMENTS, stems_in
from sharpen_sym.expr import conventions, facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.likeness import is_variance
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.papers.claims.kinds import is_auxiliary, setting_of, stems_outside_moments
from sharpen_sym.papers.claims.stipulations import Stipulations, covers
from sharpen_sym.papers.steps.questions import Question

_NOT_SMOOTH = ("rank", "pseudoinverse", "max", "min", "sgn", "floor", "ceil")
_OF_VARIANCES = {Trait.MATRIX, Trait.SQUARE, Trait.SYMMETRIC, Trait.SEMIDEFINITE}


class Situation:
    """A relation with its assumptions. Raises `Nonconforming` if the shapes cannot fit."""

    def __init__(
        self, relation: Question, assumed: Stipulations, more: Sequence[facts.Fact] = ()
    ) -> None:
        self.relation, self.assumed = relation, assumed
        self.conditions = [*assumed.conditions]
        known = [*assumed.facts, *more, *_convex_functions(assumed)]
        # As plain facts, they only bring their symbols and shapes in.
        known += (facts.Fact(each.left, each.right) for each in assumed.equations)
        for condition in assumed.conditions:
            test = t.Indicator(*condition.sides, name=condition.sign)
            known += [facts.Fact(*condition.sides), facts.Restricts(test, t.ONE)]
        sides = (relation.left, relation.right)
        self.row_definitions = [*_row_definitions(sides, known, assumed)]
        self.setting = setting = setting_of(sides, known + self.row_definitions, assumed)
        for stem in assumed.sizes.keys() & {part.stem for part in setting.parts}:
            if stem not in setting.shapes.ranks and assumed.sizes[stem] != (t.ONE, t.ONE):
                raise Unsupported(f"{stem.shown()} is an array, but stands where a number must")
        # Where a variable with a named distribution has one value, that lies in its support.
        valued = stems_outside_moments(*sides)
        for fact in setting.follows:
            if fact.left.stem in valued:
                self.conditions.append(Question(fact.pdf, t.ZERO, ">"))

    @cached_property
    def named_variables(self) -> set[Stem]:
        """The variables that have a named distribution."""
        return {fact.left.stem for fact in self.setting.follows}

    @cached_property
    def range_conditions(self) -> list[Term]:
        """What is assumed of all the members of a symbol, and the ranges of parameters."""
        setting, assumed = self.setting, self.assumed
        found = [
            fact.left
            for fact in setting.conditions
            if all(assumed.running(each) == {*each.args} for each in t.symbols(fact.left))
        ]
        wholes = {*setting.counts, *setting.indices}
        for fact in setting.follows:
            with suppress(Unsupported):  # such as the distribution of a matrix
                valid = distributions.law_of(fact.pdf, conventions.USUAL).valid
                found += [test for test in valid if setting.reach(test).isdisjoint(wholes)]
        return found

    @cached_property
    def has_special_cases(self) -> bool:
        """Whether it may hold for typical values and fail for special ones."""
        return self.relation.sign != "=" or any(
            type(part) is t.Indicator or part.name in _NOT_SMOOTH for part in self.setting.parts
        )

    @cached_property
    def has_extremes(self) -> bool:
        """Whether extreme parameters or rare outcomes may matter."""
        setting = self.setting
        if not self.has_special_cases:
            return bool(self.named_variables) and not self.needs_moderate_values
        has_density = any(isinstance(part, t.Pdf | t.Density) for part in setting.parts)
        bounds_member = any(s.args for f in setting.conditions for s in t.symbols(f.left))
        return bool(setting.random or has_density or bounds_member) and not self.is_iterative

    @cached_property
    def needs_moderate_values(self) -> bool:
        """Whether it has estimates that are made for values of the usual size."""
        return self.is_iterative or any(
            type(part) is t.Derivative
            or (type(part) is t.Integral and part.limits)
            or (type(part) is t.Ranged and part.last is t.INFINITY)
            or part.name.startswith("lim")
            for part in self.setting.parts
        )

    @cached_property
    def is_iterative(self) -> bool:
        """Whether it has a matrix root or a pseudoinverse, whose error is not bounded."""
        setting = self.setting
        roots = (p for p in setting.parts if type(p) is t.Power and p.exponent.has(t.Quotient))
        has_root = any(not setting.reach(root).isdisjoint(setting.shapes.ranks) for root in roots)
        return has_root or any(part.name == "pseudoinverse" for part in setting.parts)

    @property
    def is_strict(self) -> bool:
        return self.relation.sign in "<>≺≻≠"

    @cached_property
    def variables(self) -> list[Term]:
        """The random variables that every table needs, whatever the claim asks for."""
        setting = self.setting
        random = [p for p in setting.parts if type(p) is Sym and p.stem in setting.random]
        values = {
            x for variable, x in self.observations if variable is not x and variable in random
        }
        found: list[Term] = [each for each in random if each not in values]
        for statement in self.assumed.independences:
            for name in statement.given:
                if not any(covers(name, each) for each in found):
                    found.append(name)
        return [each for each in found if not each.args and each.stem not in self.named_variables]

    @cached_property
    def observations(self) -> list[tuple[Term, Term]]:
        """Each variable with a symbol for one of its values, as in P(X = x)."""
        parts = self.setting.parts
        pairs = [(part.variable, part.value) for part in parts if type(part) is t.Slot]
        moved = {part.variable: part.value for part in parts if type(part) is t.Substituted}
        pairs += [(variable, moved[value]) for variable, value in pairs if value in moved]
        return [(variable, value) for variable, value in pairs if type(value) is Sym]

    @cached_property
    def events(self) -> set[Stem]:
        """The events: those declared or used as such, and the A to F of a bare P(A)."""
        found, averaged = self.assumed.having(Trait.EVENT), set()
        for part in self.setting.parts:
            if part.name == "occurs":
                found.add(part.operand.stem)
            elif isinstance(part, MOMENTS):
                averaged |= stems_in(facts.last_arg(part))
            elif isinstance(part, t.Binder):
                averaged.add(part.variable.stem)
        bare = {variable.stem for variable, value in self.observations if variable is value}
        return found | {stem for stem in bare - averaged if stem.letter in "ABCDEF"}

    def require_fit_for_table(self, variable: Term) -> None:
        """Raise `Unsupported` unless the variable can be a column of the joint table."""
        setting = self.setting
        slots = (part for part in setting.parts if type(part) is t.Slot)
        observed = {t.as_variable(slot.variable).stem for slot in slots}
        is_random = variable.stem in setting.random or t.as_variable(variable).stem in observed
        is_stated = setting.definitions.get(variable.stem) or variable.stem in self.named_variables
        if is_stated or not is_random:
            raise Unsupported(f"the law of {variable!r} cannot be put in a table")

    def length(self, variable: Term, wholes: Mapping[Stem, int]) -> int:
        """The length of a random vector, given the values of the counts."""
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
        traits = self.assumed.traits.get(array, set()) - {Trait.VECTOR, Trait.MATRIX, Trait.SQUARE}
        has_role = array in (*setting.random, *self.variances, *self.totals)
        return not (traits or has_role or setting.definitions.get(array))

    def sets_entry(self, equation: Question) -> bool:
        """Whether the equation gives a value to one entry of an array, as x_1 = 0 does."""
        return equation.left.stem in self.setting.arrays and self.is_free_number(equation.left)

    def named_by(self, equation: Question) -> Term | None:
        """The μ of E[X] = μ or the σ of Var(X) = σ², if it is free to take any value."""
        moment, value = equation.sides
        setting = self.setting
        name = t.unsquared(value) if is_variance(moment) else value
        if type(name) is not Sym or name in t.free(moment) or is_auxiliary(name.stem):
            return None
        stem = name.stem
        if stem in (*setting.random, *setting.counts, *setting.indices):
            return None
        if setting.definitions.get(stem) or stems_outside_moments(moment) & setting.random:
            return None
        traits = self.assumed.traits.get(stem, set()) & OF_MATRICES
        allowed = _OF_VARIANCES if is_variance(moment) else {Trait.MATRIX}
        return name if traits <= allowed else None

    @cached_property
    def totals(self) -> dict[Stem, Term]:
        """What the entries of a vector sum to, where its place in a distribution says so."""
        found: dict[Stem, Term] = {}
        for pdf in (part for part in self.setting.parts if type(part) is t.Pdf):
            if pdf.name == "dirichlet":
                found[pdf.value.stem] = t.ONE
            elif pdf.name == "multinomial":
                for parameter in pdf.parameters:
                    if parameter.stem in self.setting.shapes.ranks:  # the probabilities
                        found[parameter.stem] = t.ONE
                    else:  # the number of trials
                        found[pdf.value.stem] = parameter
        return found

    @cached_property
    def variances(self) -> set[Stem]:
        """The symbols that are assumed to be variances."""
        found = {each.right.stem for each in self.assumed.equations if is_variance(each.left)}
        for part in self.setting.parts:
            if type(part) is t.Pdf and part.name == "normal":
                found |= {spread.stem for spread in part.parameters[1:]}
        return found


def _row_definitions(
    sides: Sequence[Term], known: Sequence[facts.Fact], assumed: Stipulations
) -> Iterator[facts.Fact]:
    """Beside a matrix X, define the vector x_i as its row; or its column, if only that fits."""
    i, j = t.letter("i"), t.letter("j″")
    stems = stems_in(*sides)
    for stem in sorted(stems - {fact.left.stem for fact in known}):
        if stem.arity != 1 or not stem.letter.islower() or Stem(stem.letter) in stems:
            continue
        matrix = Stem(stem.letter.upper())
        if matrix not in stems or matrix not in assumed.sizes:
            continue
        rows, columns = assumed.sizes[matrix]
        length, _ = assumed.sizes.get(stem, (None, None))
        if length in (None, columns):
            kind, indices, last = "row", (i, j), columns
        elif length is rows:
            kind, indices, last = "column", (j, i), rows
        else:
            continue
        entry = t.builtin("entry", Sym(stem=matrix), *indices)
        vector = t.Matrix(t.Ranged(j, t.Matrix(entry, name="row"), t.ONE, last, name="…"))
        words = f"{stem.shown('i')} is a {kind} of {matrix.letter}"
        yield facts.Defines(Sym(i, stem=stem), vector, None, words, frozenset([i]))


def _convex_functions(assumed: Stipulations) -> Iterator[facts.Fact]:
    """Define each convex or concave function as a line, a parabola, a kink and an exponential.

    Their weights are free symbols.
    """
    for trait, sign in ((Trait.CONVEX, t.ONE), (Trait.CONCAVE, t.MINUS_ONE)):
        for stem in sorted(assumed.having(trait)):
            x, a, b, c, d, e = (Sym(stem=Stem(f"{k}{stem.letter}″")) for k in "xabcde")
            convex = t.Plus(
                t.Power(t.Times(c, x), t.TWO),
                t.builtin("bars", t.minus(t.Times(d, x), a)),
                t.builtin("exp", t.Times(e, x)),
            )
            formula = t.Plus(a, t.Times(b, x), t.Times(sign, convex))
            yield facts.Defines(t.Call(Sym(stem=stem), x), formula)
