"""Questions about the form of an expression."""

import re
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.model import written
from sharpen_sym.reading.latex.calls import given


def is_call(expr: sp.Basic) -> bool:
    """Whether this applies a function that only the document can explain."""
    return isinstance(expr, AppliedUndef) and expr.func != given


def is_name(expr: sp.Basic) -> bool:
    return bool(expr.is_Symbol) or isinstance(expr, sp.Indexed) or is_call(expr)


def calls(expr: sp.Basic) -> list[sp.Basic]:
    return list(dict.fromkeys(filter(is_call, written.nodes(expr))))


def size(expr: sp.Basic) -> int:
    return 1 if isinstance(expr, sp.Indexed) else 1 + sum(map(size, expr.args))


def is_estimate(name: str) -> bool:
    """A hat, bar, tilde or star says that the symbol is made from others."""
    return not {"hat", "bar", "tilde", "star"}.isdisjoint(re.split(r"[_(\[]", name)[1:])


def stem(name: str) -> str:
    return name.partition("_")[0]


def binders(expr: sp.Basic) -> set[str]:
    """The variables that something in the expression sums, integrates or differentiates over."""
    found: set[sp.Basic] = set()
    for node in written.nodes(expr):
        if isinstance(node, sp.Integral | sp.Derivative):
            found.update(variable for variable, *_ in node.args[1:])
        found.update(written.bound_variables(node))
    return set(map(str, found))


def counts(expr: sp.Basic) -> frozenset[str]:
    """The symbols in the bounds of sums and products."""
    ends = (end for node in expr.atoms(sp.Sum, sp.Product) for end in node.limits[0][1:])
    return frozenset().union(*map(written.names, ends))


@lru_cache(maxsize=10_000)
def unknowns(expr: sp.Basic) -> frozenset[str]:
    """The free symbols, the data, and the functions."""
    data = (f"{base.name}[]" for base in expr.atoms(sp.IndexedBase))
    return written.names(expr).union(data, (f"{call.name}()" for call in calls(expr)))


def split_given(call: sp.Basic) -> tuple[tuple[sp.Basic, ...], tuple[sp.Basic, ...]]:
    """The arguments before the bar or semicolon, and those after it."""
    *first, last = call.args
    return (tuple(first), last.args) if last.func == given else (call.args, ())
