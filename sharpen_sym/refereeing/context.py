"""What the rest of a document says that bears on a step."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.reading import latex, plain
from sharpen_sym.reading.documents import Directive, Document
from sharpen_sym.reading.latex.data import INDEX_LETTERS, as_element
from sharpen_sym.reading.latex.decimals import exact
from sharpen_sym.refereeing import facts
from sharpen_sym.refereeing.facts import Fact
from sharpen_sym.refereeing.laws import Law, laws_of, variable_key
from sharpen_sym.refereeing.shapes import calls, is_name, size, unknowns
from sharpen_sym.refereeing.steps import Chain, Side, read_chains

T = TypeVar("T")
Filed = dict[object, list[tuple[int, T]]]  # by key, each with the number of its formula

_LOOKED_AT = 12  # entries on each side of a step, so that long documents cost no more per step
_RECENT = 4  # formulas
_EXPLAINS = re.compile(r"\b(where|with|here|in which)\b", re.IGNORECASE)
_FOR_ALL = re.compile(r"\bfor (?:all|every|any|each)(?: real)?$|^⇒$", re.IGNORECASE)
_TRANSPOSED = re.compile(
    r"(\\[a-zA-Z]+|[a-zA-Z])\}?(?:(_)\{?(\w+)\}?)?\s*\^\s*\{?\s*(?:\\!\s*)?"
    r"(?:\\top|\\intercal|(?:\\[a-z]+\{)?T\b)"
)
_MATRIX_WORDS = re.compile(r"(?:matrix|matrices|vectors?)$")
_MOMENTS = re.compile(r"E|E_.*|Var|var|V|Cov|cov|Corr|SD|sd")


class Context:
    def __init__(self, document: Document, assume: Domain) -> None:
        self.chains = read_chains(document)
        self.by_formula: dict[int, list[Chain]] = defaultdict(list)
        self.document, self.assume = document, assume
        self.facts: Filed[Fact] = defaultdict(list)
        self.conditions: Filed[Domain] = defaultdict(list)
        self.laws: Filed[list[Law]] = defaultdict(list)
        self.assumptions: dict[int, list[tuple[int, Domain]]] = defaultdict(list)  # by section
        self.faulty: dict[int, list[tuple[Directive, str]]] = defaultdict(list)
        self.matrices: set[str] = set()
        self.random: set[str] = set()
        for chain in self.chains:
            self.by_formula[chain.number].append(chain)
        for number, formula in enumerate(document.formulas):
            for directive in formula.directives:
                self._obey(directive, number)
            for statement in formula.statements:
                transposed = _TRANSPOSED.findall(statement.text)
                self.matrices.update("".join(parts).lstrip("\\") for parts in transposed)
                if _MATRIX_WORDS.search(formula.before) and not formula.display:
                    self.matrices.update(re.findall(r"^\\?([a-zA-Z]+)$", statement.sides[0]))
            for chain in self.by_formula[number]:
                self._file(chain)

    def _obey(self, directive: Directive, number: int) -> None:
        try:
            if directive.verb == "assume":
                self.assumptions[directive.section].append((number, _assumption(directive.text)))
            elif directive.verb == "define" and directive.text:
                definition = _typed(directive.text)
                if not (definition.is_Equality and is_name(definition.lhs)):
                    raise InputError("define takes a name, =, and what the name stands for")
                for fact in facts.with_elements(
                    Fact(definition.lhs, definition.rhs, line=directive.place.line)
                ):
                    self.facts[facts.key(fact.name)].append((number, fact))
            elif directive.verb not in ("skip", "define"):
                raise InputError(f"{directive.verb!r} is not one of assume, define and skip")
        except InputError as failure:
            self.faulty[number].append((directive, str(failure).split("\n")[0]))

    def _file(self, chain: Chain) -> None:
        for fact in facts.stated(chain):
            self.facts[facts.key(fact.name)].append((chain.number, fact))
        if chain.domain and chain.is_condition and chain.statement.lead != ":":
            for subject in _subjects(chain.domain):
                self.conditions[subject].append((chain.number, chain.domain))
        for position, link in enumerate(chain.links):
            if link.sign == "~":
                self._file_law(chain, chain.sides[0], chain.sides[position + 1])
        for call in (c for side in chain.sides if side.expr is not None for c in calls(side.expr)):
            if _MOMENTS.fullmatch(call.name):
                self.random.update(arg.name for arg in call.args if arg.is_Symbol)

    def _file_law(self, chain: Chain, variable: Side, distribution: Side) -> None:
        listed = re.match(r"\s*(\\?[a-zA-Z]+)_\{?1\}?\s*,", variable.text)
        if listed:
            name = listed[1].lstrip("\\") + "_i"
        elif variable.expr is not None and is_name(variable.expr):
            name = variable_key(variable.expr)
        else:
            return
        laws = [] if distribution.expr is None else laws_of(exact(distribution.expr))
        self.laws[name].append((chain.number, laws))
        self.random.add(name)
        for law in laws[:1]:
            for domain in (law.valid, law.range_of(sp.Symbol(name))):
                for subject in _subjects(domain):
                    self.conditions[subject].append((chain.number, domain.about([subject])))

    def facts_on(self, relation: sp.Basic, chain: Chain) -> Iterator[Fact]:
        """For each part of the relation, the nearest facts about it, other than the chain's own."""
        parts = [node for node in written.nodes(relation) if isinstance(node, sp.Expr)]
        parts += [
            as_element(sp.Symbol(name), INDEX_LETTERS) for name in sorted(written.names(relation))
        ]
        for key in dict.fromkeys(map(facts.key, parts)):
            near = _nearest(self.facts.get(key, []), chain.number, 4 * _LOOKED_AT)
            yield from (fact for fact in near if _may_use(fact, chain))

    def laws_of(self, name: str, chain: Chain) -> list[Law]:
        """The readings of the two nearest statements; none if either is of an unknown family."""
        near = _nearest(self.laws.get(name, []), chain.number)[:2]
        return list(dict.fromkeys(law for laws in near for law in laws)) if all(near) else []

    def firm_domain(self, chain: Chain) -> Domain:
        """What the user or the author has said of this very step."""
        domain = self.assume
        for section in {0, chain.formula.section}:
            for number, assumed in self.assumptions[section]:
                domain &= assumed if number <= chain.number else Domain()
        beside = list(self.by_formula[chain.number])
        if sum(not other.is_condition for other in beside) > 1:
            beside = beside[beside.index(chain) + 1 :][:1]
        for number in (chain.number - 1, chain.number + 1):
            for other in self.by_formula.get(number, []):
                between = (other.formula if number > chain.number else chain.formula).before
                if _FOR_ALL.search(other.formula.before) and len(between) < 20:
                    beside.append(other)
        for other in beside:
            if other is not chain and other.domain is not None and other.is_condition:
                domain &= other.domain
        return domain

    def stated_domain(self, names: set[str], chain: Chain) -> Domain:
        """What the text says of these symbols elsewhere: for each, the nearest statements."""
        domain = Domain()
        for name in sorted(names):
            stated = _nearest(self.conditions.get(name, []), chain.number)
            near = [_restricted(d, names) for d in stated if d is not chain.domain]
            domain &= next((d for d in near if name in Domain(d.conditions).names), Domain())
            domain &= next((d for d in near if name in d.integers), Domain())
        return domain

    def is_matrix(self, name: str) -> bool:
        return ("_bold" in name and "[" not in name) or name.replace("_hat", "") in self.matrices


def _may_use(fact: Fact, chain: Chain) -> bool:
    """Names may be explained later on, but a later equation may well be derived from this one."""
    if fact.chain is None or fact.chain is chain:
        return fact.chain is None
    distance = chain.number - fact.chain.number
    if fact.chain.precedes(chain):
        return not fact.solved or distance <= _RECENT or _is_total(fact)
    if fact.solved or not is_name(fact.name):
        return False
    words = f"{fact.chain.statement.lead} {fact.chain.formula.sentence}"
    if -distance <= _RECENT and _EXPLAINS.search(words):
        return True
    head = chain.sides[0].expr
    return head is not None and is_name(head) and bool(unknowns(fact.value) or fact.name == head)


def _is_total(fact: Fact) -> bool:
    """Whether it comes of an equation such as p + q = 1, which stays in force."""
    return fact.value.is_Add and size(fact.value) < 8 and len(fact.value.atoms(sp.Number)) <= 2


def _nearest(entries: Sequence[tuple[int, T]], number: int, most: int = _LOOKED_AT) -> list[T]:
    """Nearest first. What comes later counts as further away, but for a "where" just after."""
    middle = bisect_left(entries, number, key=lambda entry: entry[0])
    near = entries[max(0, middle - most) : middle + most]
    ordered = sorted(near, key=lambda entry: max(number - entry[0], 3 * (entry[0] - number)))
    return [item for _, item in ordered]


def _restricted(domain: Domain, names: set[str]) -> Domain:
    conditions = (c for c in domain.conditions if written.names(c) <= names and not calls(c))
    return Domain(tuple(conditions), domain.integers & names)


def _subjects(domain: Domain) -> set[str]:
    """The symbols that a condition bounds, as opposed to those that it bounds them by."""
    sides = [
        side
        for condition in domain.conditions
        if not condition.is_Equality
        for side in condition.args
    ]
    bases = [
        side.base if side.is_Pow else side.args[0] if isinstance(side, sp.Abs) else side
        for side in sides
    ]
    return {base.name for base in bases if base.is_Symbol} | domain.integers


def _is_latex(text: str) -> bool:
    return "\\" in text or "$" in text or "{" in text


def _typed(text: str) -> sp.Basic:
    return latex.from_latex(text) if _is_latex(text) else plain.read_formula(text)


def _assumption(text: str) -> Domain:
    if _is_latex(text):
        return latex.read_domain(text.replace("$", " "), latex.Notation())
    return plain.read_domain(text)
