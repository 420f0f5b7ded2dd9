"""Read the assumptions of a lone claim, which is one that stands outside any document.

An assumption is an `Attribution` in words ("A is n by n symmetric") or a formula ("X ~ N(0, 1)").
`Stipulations` sorts them into traits, sizes, independences, facts, conditions and equations.
A *family* is an indexed symbol such as X_i, and X_2 is one of its *members*. They share a *stem*,
which is the symbol without the values of its indices. A *trait* is a property such as symmetric.

To accept a new kind of formula, add a branch to `Stipulations._add_relation`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sharpen_sym.catalog.traits import OF_MATRICES, SQUARE, Trait
from sharpen_sym.checking.worlds.setting import stems_in
from sharpen_sym.errors import InputError
from sharpen_sym.expr import facts
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Stem, Sym, Term
from sharpen_sym.papers.claims.resolver import ClaimResolver, is_family
from sharpen_sym.papers.steps.questions import Question
from sharpen_sym.results.claim import Attribution, ObjectClaim
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

SIGNS = ("=", "≠", "<", "≤", ">", "≥", "≺", "⪯", "≻", "⪰")
_USUALLY_RUNNING = frozenset("ijklt")
_OF_ALL_MEMBERS = {Trait.CONSTANT, Trait.INTEGER, Trait.EVENT}
_KINDS = {Trait.MATRIX, Trait.VECTOR, Trait.NUMBER, Trait.RANDOM, Trait.CONSTANT}
_OF_ARRAYS = OF_MATRICES | {Trait.VECTOR}
_ABOVE_ZERO = {"≻": Trait.DEFINITE, ">": Trait.DEFINITE, "⪰": Trait.SEMIDEFINITE}
_AS_NUMBERS = {"⊂": "≤", "⊆": "≤", "⊃": "≥", "⊇": "≥", ":=": "="}  # An event is 1 if it occurs.


class Independence(NamedTuple):
    """The statement that some groups of variables are independent, perhaps given others."""

    groups: Sequence[Sequence[Term]]
    given: Sequence[Term]
    by_member: bool  # the members of a family are independent of each other too
    identical: bool

    def group_of(self, variable: Term) -> tuple[int, tuple[Term, ...]] | None:
        """The position of the variable's group, with its indices if each member is a group."""
        for position, group in enumerate(self.groups):
            if any(covers(name, variable) for name in group):
                return position, variable.args if self.by_member else ()
        return None

    def separates(self, one: Term, other: Term) -> bool:
        groups = {self.group_of(one), self.group_of(other)}
        return len(groups) == 2 and None not in groups

    def is_given(self, variable: Term) -> bool:
        return any(covers(name, variable) for name in self.given)

    def mentions(self, variable: Term) -> bool:
        return self.group_of(variable) is not None or self.is_given(variable)


def covers(name: Term, variable: Term) -> bool:
    """Whether the name refers to the variable: X_i covers X_2, and X covers the x of p(x)."""
    if t.as_variable(name).stem != t.as_variable(variable).stem:
        return False
    is_general = any(index.has(Sym) for index in name.args)
    return name.stem.marks == variable.stem.marks and (is_general or name.args == variable.args)


class _Formula(NamedTuple):
    """An assumption that is one relation, as it was written."""

    node: Node
    left: Node
    sign: str
    right: Node

    @classmethod
    def of(cls, node: Node) -> "_Formula":
        if not isinstance(node, s.RelationChain):
            raise InputError(f"beside matrices or moments, {as_written(node)} cannot be assumed")
        left, sign, right = node.args
        return cls(node, left, sign.text, right)

    @property
    def compares_with_zero(self) -> bool:
        return queries.is_name(self.left) and queries.core(self.right).text == "0"


class Stipulations:
    """All that is assumed. Raises `InputError` if an assumption is unclear or clashes."""

    def __init__(self, claim: ObjectClaim) -> None:
        attributions = [each for each in claim.assumptions if isinstance(each, Attribution)]
        formulas = [_Formula.of(each) for each in claim.assumptions if isinstance(each, Node)]
        self.meaning = _resolver(claim.tree, attributions, formulas)
        self.traits: dict[Stem, set[Trait]] = defaultdict(set)
        self.sizes: dict[Stem, tuple[Term, Term]] = {}
        self.independences: list[Independence] = []
        self.singled_out: list[Term] = []  # members with a trait, which worlds give to them all
        self.facts: list[facts.Fact] = []  # definitions and distributions
        self.conditions: list[Question] = []  # inequalities
        self.equations: list[Question] = []  # that define no symbol
        for attribution in attributions:
            self._add_attribution(attribution)
        for formula in formulas:
            if formula.sign == "~":
                self._add_distribution(formula)
            else:
                self._add_relation(formula)
        self._require_traits_to_fit_sizes()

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
        """The indices that a definition is for: a formula in n, as S_n = n, is one for every n."""
        parameters = t.Plus(*value.parameters) if type(value) is t.Pdf else value
        return self.running(member) | (_index_symbols(member) & {*t.symbols(parameters)})

    def _symbols(self, node: Node) -> Iterator[Term]:
        for name in queries.items(node):
            if (symbol := self.meaning.symbol(name)) is None:
                raise InputError(f"an assumption describes {as_written(name)}, which is no symbol")
            yield symbol

    def _add_attribution(self, attribution: Attribution) -> None:
        groups = [[*self._symbols(name)] for name in attribution.names]
        given = [symbol for name in attribution.given for symbol in self._symbols(name)]
        if Trait.INDEPENDENT in attribution.traits:
            self.independences.append(_independence(attribution, groups, given))
        elif given:
            raise InputError("only independence can be assumed given other variables")
        for symbol in given:
            self.traits[symbol.stem].add(Trait.RANDOM)
        for group in groups:
            for symbol in group:
                self._describe(symbol, attribution)

    def _describe(self, symbol: Term, attribution: Attribution) -> None:
        self.traits[symbol.stem] |= attribution.traits - {Trait.REAL}  # as every symbol is
        affects_family = bool(attribution.traits & _OF_ALL_MEMBERS)
        if Trait.INDEPENDENT in attribution.traits:
            self.traits[symbol.stem].add(Trait.RANDOM)
            affects_family = affects_family or bool(_index_symbols(symbol))
        if affects_family and symbol.args and not self.running(symbol):
            self.singled_out.append(symbol)
        if attribution.size:
            rows, columns = map(self.term, attribution.size)
            if self.sizes.setdefault(symbol.stem, (rows, columns)) != (rows, columns):
                raise InputError(f"the assumptions give {symbol!r} two sizes")

    def _add_relation(self, formula: _Formula) -> None:
        left, right = self.term(formula.left), self.term(formula.right)
        relation = Question(left, right, _AS_NUMBERS.get(formula.sign, formula.sign))
        if relation.sign not in SIGNS:
            raise InputError(f"the assumption {as_written(formula.node)} is not understood")
        is_matrix = self._is_matrix(left.stem) or formula.sign in "≻⪰"
        if is_matrix and formula.compares_with_zero and formula.sign in _ABOVE_ZERO:
            self.traits[left.stem].add(_ABOVE_ZERO[formula.sign])  # A ≻ 0
        elif relation.sign != "=":  # x > 0
            self.conditions.append(relation)
        elif self._is_definable(left, right):  # Y = 2X
            indices = self._defined_for(left, right)
            self.facts.append(facts.Defines(facts.named(left), right, indices=indices))
        else:
            self.equations.append(relation)  # E[X] = 0
        if formula.sign in "⊂⊆⊃⊇":
            for side in (left, right):
                self.traits[side.stem].add(Trait.EVENT)

    def _is_matrix(self, stem: Stem) -> bool:
        _, columns = self.sizes.get(stem, (t.ONE, t.ONE))
        return columns is not t.ONE or bool(self.traits.get(stem, set()) & OF_MATRICES)

    def _is_definable(self, left: Term, right: Term) -> bool:
        """Whether the left side is a symbol or a call of which nothing else is assumed."""
        head = facts.head(left)
        if head is None or isinstance(left, t.Density):
            return False
        if type(left) is Sym and left.args and self._is_entry(left):
            return False
        # A recursion may give each member in terms of others.
        used = {
            symbol.stem
            for symbol in t.symbols(right)
            if symbol is left or not (symbol.args and symbol.stem == head)
        }
        for fact in reversed(self.facts):
            if facts.head(fact.left) in used:
                used |= stems_in(fact.right)
        is_taken = any(fact.left is left for fact in self.facts)
        return not (head in used or is_taken or self.traits.get(head, set()) - _KINDS)

    def _is_entry(self, member: Term) -> bool:
        """Whether it is in a declared array, which a definition of the entry would not change."""
        size = self.sizes.get(member.stem._replace(arity=0))
        if size is None:
            return False
        _, columns = size
        return len(member.args) == (1 if columns is t.ONE else 2)

    def _add_distribution(self, formula: _Formula) -> None:
        subjects, given = queries.split_given(formula.left)
        for name in (*subjects, *given):
            for variable in self._symbols(name):
                self.traits[variable.stem].add(Trait.RANDOM)
        for variable in (symbol for name in subjects for symbol in self._symbols(name)):
            pdf = self.meaning.law(formula.right, variable)
            if not isinstance(pdf, t.Pdf):
                law = as_written(formula.right)
                advice = "; give its parameters in order, without names" if "=" in law else ""
                raise InputError(f"the law {law} is not known{advice}")
            if any(variable in parameter.walk() for parameter in pdf.parameters):
                raise InputError(f"the law {as_written(formula.right)} depends on its own variable")
            indices = self._defined_for(variable, pdf)
            self.facts.append(facts.Follows(variable, pdf, indices=indices))

    def _require_traits_to_fit_sizes(self) -> None:
        for stem, (rows, columns) in self.sizes.items():
            impossible = {Trait.EVENT} if rows is columns else {Trait.EVENT, *SQUARE}
            if clashing := self.traits[stem] & impossible:
                size = f"{rows!r} by {columns!r}"
                raise InputError(f"{stem.shown()} is {size}, so it cannot be {min(clashing)}")


def _independence(
    attribution: Attribution, groups: list[list[Term]], given: list[Term]
) -> Independence:
    if len(groups) == 1:
        (name,) = attribution.names
        if not all(map(is_family, queries.items(name))):
            raise InputError(f"{as_written(name)} is independent of what?")
    by_member = len(groups) == 1 or not any(type(name) is s.Listed for name in attribution.names)
    return Independence(groups, given, by_member, Trait.IDENTICAL in attribution.traits)


def _resolver(
    claim: Node, attributions: list[Attribution], formulas: list[_Formula]
) -> ClaimResolver:
    """The resolver of the notation, which must know the arrays and random variables beforehand."""
    groups = (group for each in attributions for group in each.names)
    names = [name for group in groups for name in queries.items(group)]
    definite = {f.left: None for f in formulas if f.sign in "≻⪰" and f.compares_with_zero}
    described = [each for each in attributions if each.size or each.traits & _OF_ARRAYS]
    described.sort(key=lambda each: bool(each.size))  # A size comes last, and so wins.
    arrays = definite | {name: each.size for each in described for name in each.names}
    trees = [claim, *(formula.node for formula in formulas), *names]
    random = _random_letters(claim, attributions, formulas)
    return ClaimResolver(trees, [*names, *arrays], arrays, random)


def _random_letters(
    claim: Node, attributions: list[Attribution], formulas: list[_Formula]
) -> set[str]:
    """The letters that are declared random, and capitals that are neither fixed nor parameters."""

    def having(traits: set[Trait]) -> Iterator[Node]:
        return (name for each in attributions if each.traits & traits for name in each.names)

    def letters(nodes: Iterable[Node]) -> set[str]:
        return {queries.core(name).text for node in nodes for name in queries.items(node)}

    fixed = letters(having({Trait.CONSTANT, Trait.INTEGER, *OF_MATRICES}))
    declared = letters(having({Trait.RANDOM, Trait.INDEPENDENT}))
    for formula in formulas:
        if formula.sign == "~":
            fixed.update(queries.letters(formula.right))
            declared |= letters([formula.left])
    capitals = {each for each in queries.letters(claim) if each.isupper() and each.isascii()}
    return (capitals - fixed) | declared


def _index_symbols(member: Term) -> frozenset[Term]:
    return frozenset(each for index in facts.indices(member) for each in t.symbols(index))
