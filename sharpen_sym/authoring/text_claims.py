"""Text in a derivation, which speaks of its symbols and its definitions."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.definition import Definition, unfold
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.functions.conditions import integer
from sharpen_sym.model.object_claim import ObjectClaim
from sharpen_sym.model.trees.syntax import RelationChain
from sharpen_sym.reading.objects import read_objects
from sharpen_sym.reading.objects.sympy_trees import name_of
from sharpen_sym.reading.plain import read_formula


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


def object_claims(
    text: str,
    domain: Domain,
    symbols: Collection[str],
    defined: Mapping[str, Definition],
    matrices: Collection[str],
) -> Iterator[ObjectClaim]:
    """One for each relation of text such as "E[X^2] >= E[X]^2"; none if it is about numbers."""
    variables = {*symbols, *defined}
    # With such a symbol, E(x + 1) and x^T are arithmetic.
    if any(name in variables and name in text for name in "ET"):
        with suppress(InputError):
            read_formula(text, variables, defined)
            return
    if (bare := read_objects(text, ())) is None:
        return
    parts = set(bare.tree.walk())
    used = sorted(name for name in variables | domain.names if name_of(sp.Symbol(name)) in parts)
    definitions = []
    for name in used:
        if name in matrices or (name in defined and defined[name].shown):
            raise InputError(f"beside {name}, write this claim as a chain, and not as text")
        if name in defined:
            definitions.append(sp.Eq(sp.Symbol(name), unfold(defined[name]()), evaluate=False))
    domain = domain.about(written.names(sp.Tuple(*definitions)).union(used))
    whole = [f"{name} integer" for name in sorted(domain.integers)]
    claim = read_objects(text, [*domain.objects, *domain.conditions, *whole, *definitions]) or bare
    for start in range(0, len(claim.tree.args) - 2, 2):
        yield replace(claim, tree=RelationChain(*claim.tree.args[start : start + 3]))
