"""What the assumptions of a lone claim say, as terms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sharpen_sym.errors import InputError
from sharpen_sym.expr import facts, probability
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.formula_resolver import FormulaResolver, is_family
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.results.object_claim import OF_MATRICES, SQUARE, Attribution, ObjectClaim, Trait
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

SIGNS = ("=", "≠", "<", "≤", ">", "≥", "≺", "⪯", "≻", "⪰")
_USUALLY_RUNNING = frozenset("ijklt")
_OF_ALL_MEMBERS = {Trait.CONSTANT, Trait.INTEGER, Trait.EVENT}
_OF_ARRAYS = OF_MATRICES | {Trait.VECTOR}
_ABOVE_ZERO = {"≻": Trait.DEFINITE, ">": Trait.DEFINITE, "⪰": Trait.SEMIDEFINITE}
_AS_NUMBERS = {"⊂": "≤", "⊆": "≤", "⊃": "≥", "⊇": "≥", ":=": "="}  # An event is 1 if it occurs.


class Relation(NamedTuple):
    left: Term
    sign: str
    right: Term

    def replaced(self, values: dict[Term, Term]) -> "Relation":
        return Relation(self.left.replaced(values), self.sign, self.right.replaced(values))


class Independence(NamedTuple):
    groups: Sequence[Sequence[Term]]
    given: Sequence[Term]
    by_member: bool  # the members of a family are independent of each other too
    identical: bool

    def group_of(self, variable: Term) -> tuple[int, tuple[Term, ...]] | None:
        for position, group in enumerate(self.groups):
            if any(covers(name, variable) for name in group):
                return position, variable.args * self.by_member
        return None

    def parts(self, one: Term, other: Term) -> bool:
        groups = {self.group_of(one), self.group_of(other)}
        return len(groups) == 2 and None not in groups


def covers(name: Term, variable: Term) -> bool:
    """X_i covers X_2, and X covers the x of p(x)."""
    is_any = any(each.has(Sym) for each in name.args)
    alike = t.as_variable(name).stem == t.as_variable(variable).stem
    return (
        alike and name.stem.marks == variable.stem.marks and (is_any or name.args == variable.args)
    )


class Stipulations:
    def __init__(self, claim: ObjectClaim) -> None:
        said = [each for each in claim.assumptions if isinstance(each, Attribution)]
        formulas = [each for each in claim.assumptions if isinstance(each, Node)]
        names = [name for each in said for group in each.names for name in queries.items(group)]
        arrays = {f.args[0]: None for f in formulas if f.args[1].text in "≻⪰" and _is_sign(f)}
        described = [each for each in said if each.size or each.traits & _OF_ARRAYS]
        described.sort(key=lambda each: bool(each.size))
        shaped = arrays | {name: each.size for each in described for name in each.names}
        trees, random = [claim.tree, *formulas, *names], _random_letters(claim.tree, said, formulas)
        self.meaning = FormulaResolver(trees, [*names, *shaped], shaped, random)
        self.traits: dict[Stem, set[Trait]] = defaultdict(set)
        self.sizes: dict[Stem, tuple[Term, Term]] = {}
        self.independences: list[Independence] = []
        self.singled_out: list[Term] = []  # members with a trait, which worlds give to them all
        self.facts: list[facts.Fact] = []
        self.conditions: list[Relation] = []
        self.equations: list[Relation] = []  # that define no symbol
        for attribution in said:
            self._attribute(attribution)
        for formula in formulas:
            self._assume(formula)
        for stem, (rows, columns) in self.sizes.items():
            clashing = self.traits[stem] & (
                {Trait.EVENT} | (SQUARE if rows is not columns else set())
            )
            for trait in sorted(clashing):
                raise InputError(
                    f"{stem.shown()} is {rows!r} by {columns!r}, so it cannot be {trait}"
                )

    def having(self, trait: Trait) -> set[Stem]:
        return {stem for stem, traits in self.traits.items() if trait in traits}

    def term(self, node: Node) -> Term:
        return self.meaning.term(self.meaning.in_factors(node))

    def running(self, member: Term) -> frozenset[Term]:
        """The indices that stand for any value: the i of x_i, but not the n of x_n."""
        ranges = self.meaning.usage.ranges
        ends = {letter for _, last in ranges.values() for letter in queries.letters(last)}
        ends |= {size.stem.letter for pair in self.sizes.values() for size in pair}
        letters = {*ranges} | (_USUALLY_RUNNING - ends)
        return frozenset(each for each in _index_symbols(member) if each.stem.letter in letters)

    def _defined_for(self, member: Term, value: Term) -> frozenset[Term]:
        """A formula in n, as in S_n = n or x_n = 2 x_{n-1}, is one for every n."""
        parameters = t.Plus(*value.args[1:]) if type(value) is t.Pdf else value
        return self.running(member) | (_index_symbols(member) & {*t.symbols(parameters)})

    def _symbols(self, node: Node) -> Iterator[Term]:
        for name in queries.items(node):
            if (symbol := self.meaning.symbol(name)) is None:
                raise InputError(f"an assumption describes {as_written(name)}, which is no symbol")
            yield symbol

    def _attribute(self, said: Attribution) -> None:
        groups = [[*self._symbols(name)] for name in said.names]
        given = [symbol for name in said.given for symbol in self._symbols(name)]
        if is_independent := Trait.INDEPENDENT in said.traits:
            by_member = len(groups) == 1 or not any(type(n) is s.Listed for n in said.names)
            if len(groups) == 1 and not all(map(is_family, queries.items(said.names[0]))):
                raise InputError(f"{as_written(said.names[0])} is independent of what?")
            identical = Trait.IDENTICAL in said.traits
            self.independences.append(Independence(groups, given, by_member, identical))
        elif given:
            raise InputError("only independence can be assumed given other variables")
        for symbol in given:
            self.traits[symbol.stem].add(Trait.RANDOM)
        for symbol in (each for group in groups for each in group):
            self.traits[symbol.stem] |= said.traits | ({Trait.RANDOM} if is_independent else set())
            is_spread = said.traits & _OF_ALL_MEMBERS or (is_independent and _index_symbols(symbol))
            if is_spread and symbol.args and not self.running(symbol):
                self.singled_out.append(symbol)
            if said.size:
                size = self.term(said.size[0]), self.term(said.size[1])
                if self.sizes.setdefault(symbol.stem, size) != size:
                    raise InputError(f"the assumptions give {symbol!r} two sizes")

    def _assume(self, formula: Node) -> None:
        first, sign, last = formula.args
        if sign.text == "~":
            return self._follow(formula)
        relation = Relation(
            self.term(first), _AS_NUMBERS.get(sign.text, sign.text), self.term(last)
        )
        left, stem = relation.left, relation.left.stem
        is_matrix = self.sizes.get(stem, (t.ONE, t.ONE))[1] is not t.ONE
        is_matrix |= bool(self.traits.get(stem, set()) & OF_MATRICES) or sign.text in "≻⪰"
        if relation.sign not in SIGNS:
            raise InputError(f"the assumption {as_written(formula)} is not understood")
        if is_matrix and _is_sign(formula) and sign.text in _ABOVE_ZERO:
            self.traits[stem].add(_ABOVE_ZERO[sign.text])
        elif relation.sign != "=":
            self.conditions.append(relation)
        elif self.is_definable(left, relation.right):
            indices = self._defined_for(left, relation.right)
            self.facts.append(facts.Defines(facts.named(left), relation.right, indices=indices))
        else:
            self.equations.append(relation)
        if sign.text in "⊂⊆⊃⊇":
            for side in (relation.left, relation.right):
                self.traits[side.stem].add(Trait.EVENT)
        return None

    def is_definable(self, left: Term, right: Term) -> bool:
        """Whether it is a symbol or a call of which nothing else is assumed."""
        head = facts.head(left)
        if head is None or isinstance(left, t.Density):
            return False
        if type(left) is Sym and left.args and self._is_entry(left):
            return False
        kinds = {Trait.MATRIX, Trait.VECTOR, Trait.NUMBER, Trait.RANDOM, Trait.CONSTANT}
        # A recursion gives each member in terms of others.
        used = {s.stem for s in t.symbols(right) if s is left or not (s.args and s.stem == head)}
        for fact in reversed(self.facts):
            if facts.head(fact.left) in used:
                used |= {each.stem for each in t.symbols(fact.right)}
        is_taken = any(fact.left is left for fact in self.facts)
        return not (head in used or is_taken or self.traits.get(head, set()) - kinds)

    def _is_entry(self, member: Term) -> bool:
        """Of a declared array, which a definition of the entry alone would not change."""
        size = self.sizes.get(member.stem._replace(arity=0))
        return size is not None and len(member.args) == (1 if size[1] is t.ONE else 2)

    def _follow(self, formula: Node) -> None:
        subjects, given = probability.split_given(formula.args[0])
        for variable in (symbol for name in (*subjects, *given) for symbol in self._symbols(name)):
            self.traits[variable.stem].add(Trait.RANDOM)
        for variable in (symbol for name in subjects for symbol in self._symbols(name)):
            if (pdf := self.meaning.law(law := formula.args[2], variable)) is None:
                raise InputError(f"the law {as_written(law)} is not known")
            if variable in t.Plus(*pdf.args[1:]).walk():
                raise InputError(f"the law {as_written(law)} depends on its own variable")
            indices = self._defined_for(variable, pdf)
            self.facts.append(facts.Follows(variable, pdf, indices=indices))


def _random_letters(tree: Node, said: list[Attribution], formulas: list[Node]) -> set[str]:
    """Those that are declared so, and the capitals that are neither fixed nor parameters."""

    def having(traits: set[Trait]) -> Iterator[Node]:
        return (name for each in said if each.traits & traits for name in each.names)

    def letters(nodes: Iterable[Node]) -> set[str]:
        return {queries.core(name).text for node in nodes for name in queries.items(node)}

    laws = [each for each in formulas if each.args[1].text == "~"]
    fixed = letters(having({Trait.CONSTANT, Trait.INTEGER, *OF_MATRICES}))
    fixed.update(*(queries.letters(law.args[2]) for law in laws))
    capitals = {each for each in queries.letters(tree) if each.isupper() and each.isascii()}
    declared = [*having({Trait.RANDOM, Trait.INDEPENDENT}), *(law.args[0] for law in laws)]
    return capitals - fixed | letters(declared)


def _is_sign(formula: Node) -> bool:
    return queries.is_name(formula.args[0]) and queries.core(formula.args[2]).text == "0"


def _index_symbols(member: Term) -> frozenset[Term]:
    return frozenset(each for index in facts.indices(member) for each in t.symbols(index))
