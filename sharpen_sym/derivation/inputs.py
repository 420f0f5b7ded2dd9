"""Read and validate what an author passes to a derivation, and find its line in the file.

For example, `variables_of((mu, mu))` raises an `InputError`, `caller_place()` gives the line of the
author's call, and `object_claims` reads text such as "E[X^2] >= E[X]^2".

To validate a new kind of argument, add a function here that raises `InputError` and says how to
fix the input. Call it from the method of `Derivation` that takes the argument.
"""

import inspect
import linecache
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any, TypeAlias

import sympy as sp

from sharpen_sym.catalog.row import integer
from sharpen_sym.errors import InputError
from sharpen_sym.expr.assumptions import subjects
from sharpen_sym.expr.claims import read_objects
from sharpen_sym.expr.sympy_claims import name_of
from sharpen_sym.expr.to_sympy import read_formula
from sharpen_sym.results.claim import ObjectClaim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, FoldedMatrix, definition_of, unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import is_moment_or_probability
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.syntax.source import Place
from sharpen_sym.syntax.tree import Letter, Node, RelationChain

# A SymPy expression, a Python number, an exact decimal such as "0.05", or a chain's result.
Term: TypeAlias = Any


def rounded(digits: str) -> sp.Expr:
    """Return a printed number, such as "2.50", which stands for all that rounds to its digits."""
    if not isinstance(digits, str):
        raise InputError(f'give the printed number as a string, "{digits}", which fixes its digits')
    return Rounded(digits)


def variables_of(given: sp.Symbol | Sequence[sp.Symbol]) -> list[sp.Symbol]:
    variables: list[sp.Symbol] = sp.flatten([given])
    symbols = {each for each in variables if isinstance(each, sp.Symbol)}
    if not variables or len(symbols) < len(variables):
        raise InputError(f"the variables must be different symbols, as in (mu, sigma), not {given}")
    return variables


def _caller_frame() -> FrameType:
    """Return the innermost frame of the call stack whose code is outside this folder."""
    frame = inspect.currentframe()
    while frame and frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame = frame.f_back
    assert frame
    return frame


def caller_place() -> Place:
    """Return the line of the author's call."""
    frame = _caller_frame()
    return Place(frame.f_code.co_filename, frame.f_lineno)


def places_of(strings: Iterable[str]) -> list[Place]:
    """Return the line of each string literal. They stand in this order in the author's call."""
    call, span = caller_place(), inspect.getframeinfo(_caller_frame(), 0).positions
    last = (span and span.end_lineno) or call.line
    text = "".join(linecache.getlines(call.file)[call.line - 1 : last]).replace("'", '"')
    offset, found = len(text), []
    for string in reversed(list(strings)):
        offset = text.rfind(f'"{string}"', 0, max(offset, 0))
        found.append(Place(call.file, call.line + text.count("\n", 0, max(offset, 0))))
    return found[::-1]


def require_distinct_names(expr: sp.Basic) -> None:
    """Raise an error if two different things share a name, as they would be typeset alike."""
    seen: dict[tuple[object, ...], object] = {}
    for node in written.nodes(expr):
        if definition := definition_of(node):
            # An argument that is only shown, as in an entry I_ab of a matrix, is part of the name.
            pairs = zip(definition.parameters[: definition.shown], node.args, strict=False)
            marks = (arg for parameter, arg in pairs if not definition.body.has(parameter))
            key, thing = (definition.name, definition.latex, *marks), definition
        elif isinstance(node, FoldedMatrix) or (is_moment_or_probability(node) and node.is_symbol):
            key, thing = (node.name, None), node
        else:
            continue
        if seen.setdefault(key, thing) != thing:
            raise InputError(f"two different things are named {key[0]} here; rename one of them")


class Unknown(sp.Symbol):  # type: ignore[misc]
    """Stands for a result that SymPy failed to compute. A step that holds one is undecided."""

    __slots__ = ("place", "problem")
    place: Place
    problem: str

    def __new__(cls, place: Place, problem: str) -> "Unknown":
        unknown: Unknown = sp.Symbol.__xnew__(cls, "?")
        unknown.place, unknown.problem = place, problem
        return unknown

    def __getnewargs_ex__(self) -> tuple[tuple[Place, str], dict[str, bool]]:
        return (self.place, self.problem), {}

    def _hashable_content(self) -> tuple[str, ...]:
        return (self.name, str(self.place))


def first_unknown(*parts: sp.Basic) -> Unknown | None:
    """Return the earliest `Unknown` that these expressions depend on, or None."""
    found = (unknown for part in parts for unknown in unfold(part).atoms(Unknown))
    return min(found, key=lambda unknown: unknown.place, default=None)


# Text in a derivation, which speaks of its symbols and its definitions.

_CALL = re.compile(r"(\w+)\(")


def with_definitions(domain: Domain, defined: Mapping[str, Definition]) -> Domain:
    """Replace each defined name in the domain, as in "y_bar > 0", by what it stands for."""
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
    """Return the derivation's own functions that the text calls. They override built-in ones."""
    return [name for name in _CALL.findall(text) if name in defined and defined[name].shown]


def object_claims(
    text: str,
    domain: Domain,
    symbols: Collection[str],
    defined: Mapping[str, Definition],
    arrays: Collection[str],
) -> Iterator[ObjectClaim]:
    """Yield a claim per relation in text such as "E[X^2] >= E[X]^2", or none for plain numbers.

    `arrays` are the names of the derivation's data and matrices.
    """
    variables = {*symbols, *defined}
    # With such a symbol, E(x + 1) and x^T are arithmetic.
    if any(name in variables | domain.names and name in text for name in "ET"):
        with suppress(InputError):
            read_formula(text, variables | domain.names, defined)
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
    """Whether the claim has a letter, other than E and the parameters, that could be random."""
    letters = {node for node in claim.tree.walk() if isinstance(node, Letter) and node.text != "E"}
    return bool(letters - {name_of(sp.Symbol(name)) for name in parameters})
