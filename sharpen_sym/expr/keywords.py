"""Calls of the catalogue's formulas, whose arguments may be named: `pnorm(x, sd = 2)`.

R's functions also take R's flags, such as `lower.tail = FALSE`, and its other parameters.
"""

import unicodedata
from collections.abc import Callable, Sequence

from sharpen_sym.catalog.formulas import Formula
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.terms import Term
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.plain_lexer import GREEK
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

_TRUTH = {"TRUE": True, "T": True, "True": True, "FALSE": False, "F": False, "False": False}
# The flags of each kind of function, with their defaults.
_OF_TAILS = {"lower.tail": True, "log.p": False}
_FLAGS = {"": {}, "pdf": {"log": False}, "cdf": _OF_TAILS, "quantile": _OF_TAILS}


def formula_call(
    formula: Formula, items: Sequence[Node], read: Callable[[Node], Term]
) -> Term | None:
    """The call with its arguments in order, or None if they do not fit."""
    flags, named, positional = dict(_FLAGS[formula.r_kind]), {}, []
    for item in items:
        if not (isinstance(item, s.RelationChain) and item.signs == ("=",)):
            positional.append(read(item))
            continue
        keyword, value = map(_spelled, item.sides)
        if keyword in flags and value in _TRUTH:
            flags[keyword] = _TRUTH[value]
        elif keyword in named:
            return None
        else:
            named[keyword] = read(item.sides[1])
    args = _in_order(formula, positional, named)
    return None if args is None else _with_flags(formula, args, flags)


def _spelled(node: Node) -> str:
    text = unicodedata.normalize("NFKC", as_written(node)).replace(" ", "")
    return GREEK.get(text, text)


def _in_order(
    formula: Formula, positional: list[Term], named: dict[str, Term]
) -> list[Term] | None:
    """As in R, the arguments without a name fill the places that the others leave."""
    parameters = formula.parameters.split()
    if not named:
        return positional if formula.takes(len(positional)) else None
    has_scale = formula.name[1:] == "gamma" and "rate" not in named and "scale" in named
    if has_scale:
        named["rate"] = t.Quotient(t.ONE, named.pop("scale"))
    has_mean = formula.name[1:] == "nbinom" and "prob" not in named and "mu" in named
    if has_mean:
        named["prob"] = named.pop("mu")
    places = [name for name in parameters if name not in named]
    if len(positional) > len(places) or not named.keys() <= {*parameters}:
        return None
    named |= dict(zip(places, positional, strict=False))
    last = max(map(parameters.index, named))
    defaults: dict[str, Term] = {name: t.whole(value) for name, value in formula.defaults.items()}
    named = defaults | named
    if not named.keys() >= {*parameters}:
        return None
    if has_mean:
        named["prob"] = t.Quotient(named["size"], t.Plus(named["size"], named["prob"]))
    return [named[name] for name in parameters[: last + 1]]


def _with_flags(formula: Formula, args: list[Term], flags: dict[str, bool]) -> Term:
    is_upper = not flags.get("lower.tail", True)
    is_logged = flags.get("log") or flags.get("log.p")
    if formula.r_kind == "quantile":
        p, *parameters = args
        p = t.builtin("exp", p) if is_logged else p
        return t.builtin(formula.name, t.minus(t.ONE, p) if is_upper else p, *parameters)
    value = t.builtin(formula.name, *args)
    value = t.minus(t.ONE, value) if is_upper else value
    return t.builtin("ln", value) if is_logged else value
