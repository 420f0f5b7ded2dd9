"""Read assumptions, as text or in SymPy, into the `Domain` of a claim or a function.

For example, `read_domain(["n integer", "0 < p < 1"])` gives a domain with the integer n and the
conditions on p. Assumptions about matrices and random variables are kept in `Domain.objects`.

To accept a new kind of SymPy assumption, add a case to `_read_one`. New wording belongs in
`assumptions.py`, and new notation in `conditions.py`. `domain_of` converts what those two return.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

import sympy as sp

from sharpen_sym.catalog.row import integer
from sharpen_sym.catalog.traits import OF_NUMBERS, Trait
from sharpen_sym.errors import InputError, Unreadable
from sharpen_sym.expr import assumptions, parsing
from sharpen_sym.expr.elements import join_data
from sharpen_sym.expr.parsing import Parsed, parse_latex, parse_plain
from sharpen_sym.expr.scalar_resolver import CONSTANTS, ScalarResolver
from sharpen_sym.expr.to_sympy import Lowering
from sharpen_sym.results.claim import Assumption, Attribution
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

Conditions: TypeAlias = Iterable[str | sp.Basic] | str | sp.Basic
# The constants whose names an assumption can take over for a variable.
NUMBERS = frozenset(CONSTANTS) - {"inf", "infinity"}
_NUMBER = re.compile(rf"\b(?:{'|'.join(NUMBERS)}|π)\b(?![\[(])")


def listed(conditions: Conditions) -> list[str | sp.Basic]:
    return [conditions] if isinstance(conditions, str | sp.Basic) else list(conditions)


def read_domain(
    conditions: Conditions, variables: Iterable[str] = (), defined: Mapping[str, Definition] = {}
) -> Domain:
    """Read conditions such as "0 <= x <= n", "n integer", "a, b > 0" or "p in (0, 1]".

    One that is about no other variable, such as "0 < pi < 1", makes `pi` or `e` a variable. Those
    about matrices and random variables are kept as they are, in `Domain.objects`.
    """
    given, names = listed(conditions), set(variables)
    for each in given:
        if not isinstance(each, str) or _NUMBER.search(each):
            about = _read_one(each, NUMBERS, defined).names
            if about <= NUMBERS:
                names |= about
    domain = Domain()
    for each in given:
        domain &= _read_one(each, names, defined)
    return domain


def _read_one(
    condition: str | sp.Basic, variables: Collection[str], defined: Mapping[str, Definition]
) -> Domain:
    if isinstance(condition, str):
        return _read_text(condition, variables, defined)
    if isinstance(condition, sp.Basic) and parsing.has_objects(condition):
        return Domain(objects=(condition,))
    if isinstance(condition, sp.Contains):
        member, values = condition.args
        if values is sp.S.Integers:
            return Domain(integers=written.names(member))
    if not written.is_condition(condition):
        raise InputError(f"the assumption {condition} is not a condition, such as x > 0")
    return Domain().given(sp.sympify(condition, strict=True))


def _read_text(text: str, variables: Collection[str], defined: Mapping[str, Definition]) -> Domain:
    try:
        domain = _read_numbers(text, variables, defined)
    except InputError:
        if _declares_objects(text):
            return Domain(objects=(text,))
        raise
    may_be_notation = "\\" in text or parsing.may_transpose(text)
    return Domain(objects=(text,)) if may_be_notation and _declares_objects(text) else domain


def _declares_objects(text: str) -> bool:
    with suppress(InputError):
        parts = assumptions.assumptions_in(text, assumptions.subjects(text))
        return any(map(parsing.declares, parts))
    return False


def _read_numbers(
    text: str, variables: Collection[str], defined: Mapping[str, Definition]
) -> Domain:
    formulas: dict[int, Parsed] = {}  # by the identity of each of their nodes

    def parse(part: str) -> Node:
        formula = parse_latex(part) if "\\" in text else parse_plain(part, defined)
        formulas.update((id(node), formula) for node in formula.tree.walk())
        return formula.tree

    domain = Domain()
    for part in assumptions.parts_of(text, parse):
        nodes = (node for tree in _trees(part) for node in tree.walk())
        formula = next((formulas[id(node)] for node in nodes if id(node) in formulas), Parsed(text))
        with formula.locating_errors():
            domain &= domain_of(part, formula, variables, defined)
    return domain


def _trees(part: Assumption) -> Sequence[Node]:
    return part.names if isinstance(part, Attribution) else (part,)


def domain_of(
    part: Assumption,
    formula: Parsed,
    variables: Collection[str],
    defined: Mapping[str, Definition],
) -> Domain:
    """Return the domain that one simple part of an assumption gives. `formula` is its source."""
    tree = s.Listed(*_trees(part), text=",")
    resolver = ScalarResolver(Parsed(formula.text, formula.tokens, tree), variables, defined)
    lowering = Lowering(resolver)
    if not isinstance(part, Attribution):
        condition = lowering.condition(resolver.all_of([part]))
        return Domain().given(condition if resolver.is_plain else join_data(condition))
    if part.size or part.traits - OF_NUMBERS:
        raise Unreadable("this is no condition on numbers", 0)
    domain = Domain()
    if not part.traits:
        return domain
    for name in part.names:
        value = lowering.expr(resolver.term(name))
        if not value.is_Symbol and not value.is_Indexed:
            raise InputError(f"in an assumption, {as_written(name)} is not a symbol")
        if Trait.INTEGER not in part.traits:
            domain &= Domain(reals=written.names(value) if value.is_Symbol else frozenset())
        elif value.is_Symbol:
            domain &= Domain(integers=written.names(value))
        else:
            domain = domain.given(integer(value))
    return domain
