"""Text in a derivation, which speaks of its symbols and its definitions."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from sharpen_sym.catalog.row import integer
from sharpen_sym.errors import InputError
from sharpen_sym.expr.assumptions import subjects
from sharpen_sym.expr.claims import read_objects
from sharpen_sym.expr.formulas import read_formula
from sharpen_sym.expr.sympy_trees import name_of
from sharpen_sym.results.object_claim import ObjectClaim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.syntax.tree import Letter, Node, RelationChain

_CALL = re.compile(r"(\w+)\(")


def with_definitions(domain: Domain, defined: Mapping[str, Definition]) -> Domain:
    """A condition on a defined quantity, such as "y_bar > 0", is one on what it stands for."""
    calls = {
        sp.Symbol(name): defined[name]()
        for name in domain.names & defined.keys()
        if not defined[name].body.is_Matrix
    }
    conditions = tuple(written.substitute(condition, calls) for condition in domain.conditions)
    whole = [symbol for symbol in sorted(calls, key=str) if symbol.name in domain.integers]
    found = replace(domain, conditions=conditions, integers=domain.integers - {*map(str, whole)})
    return found.given(*(integer(calls[symbol]) for symbol in whole))


def functions_called(text: str, defined: Mapping[str, Definition]) -> list[str]:
    """The derivation's own, which hide any of ours that have the same name."""
    return [name for name in _CALL.findall(text) if name in defined and defined[name].shown]


def object_claims(
    text: str,
    domain: Domain,
    symbols: Collection[str],
    defined: Mapping[str, Definition],
    arrays: Collection[str],
) -> Iterator[ObjectClaim]:
    """One for each relation of text such as "E[X^2] >= E[X]^2"; none if it is about numbers.

    `arrays` are the names of the derivation's data and matrices.
    """
    variables = {*symbols, *defined}
    # With such a symbol, E(x + 1) and x^T are arithmetic.
    if any(name in variables and name in text for name in "ET"):
        with suppress(InputError):
            read_formula(text, variables, defined)
            return
    if read_objects(text, ()) is None or (bare := read_objects(text, domain.objects)) is None:
        return
    formulas = [bare.tree, *(each for each in bare.assumptions if isinstance(each, Node))]
    parts = {part for formula in formulas for part in formula.walk()}
    used = sorted(name for name in variables | domain.names if name_of(sp.Symbol(name)) in parts)
    bodies = {name: unfold(defined[name]()) for name in used if name in defined}
    unfit = [name for name in used if name in arrays] + functions_called(text, defined)
    unfit += [name for name, body in bodies.items() if body.has(sp.Indexed)]
    if unfit:
        raise InputError(
            f"text with E[...] or matrices cannot use the derivation's {unfit[0]}: "
            "write the claim as a chain, or name random variables with capitals, as in E[Y_i]"
        )
    names = written.names(sp.Tuple(*bodies.values())).union(used)
    domain = domain.about(names)
    assume = [*domain.objects, *domain.conditions]
    assume += [f"{name} integer" for name in sorted(domain.integers)]
    assume += [sp.Eq(sp.Symbol(name), body, evaluate=False) for name, body in bodies.items()]
    # A symbol in lower case is a parameter, unless an assumption makes it random.
    described = {word for each in domain.objects for word in subjects(str(each))}
    parameters = {name for name in names.intersection(symbols) - described if name.islower()}
    if _has_others(bare, parameters):
        assume += [f"{name} constant" for name in sorted(parameters)]
    claim = read_objects(text, assume) or bare
    for start in range(0, len(claim.tree.args) - 2, 2):
        yield replace(claim, tree=RelationChain(*claim.tree.args[start : start + 3]))


def _has_others(claim: ObjectClaim, parameters: Collection[str]) -> bool:
    """Whether a letter is left that could be random."""
    letters = {node for node in claim.tree.walk() if isinstance(node, Letter) and node.text != "E"}
    return bool(letters - {name_of(sp.Symbol(name)) for name in parameters})
