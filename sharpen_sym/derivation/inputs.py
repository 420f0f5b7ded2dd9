"""Validate what an author passes to a derivation, and find the line of the file that it is on."""

import inspect
import linecache
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, TypeAlias

import sympy as sp

from sharpen_sym.errors import InputError
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedMatrix, definition_of, unfold
from sharpen_sym.symbolic.moments import is_chance
from sharpen_sym.symbolic.nodes import Rounded
from sharpen_sym.syntax.source import Place

# A SymPy expression, a Python number, an exact decimal such as "0.05", or a chain's result.
Term: TypeAlias = Any


def rounded(digits: str) -> sp.Expr:
    """A number as printed, such as "2.50": it stands for all that rounds to those digits."""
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
        elif isinstance(node, FoldedMatrix) or (is_chance(node) and node.is_symbol):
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
