r"""Split conditions such as `a, b > 0`, `0 < p <= 1` and `n \in \mathbb{N}` into simple parts.

A *simple part* is one relation between two sides, an `Attribution` such as "n is an integer", or an
"or" of conditions. For example, `a, b > 0` gives `a > 0` and `b > 0`.

To add a named set of numbers, add a row to `_SETS`. To treat a relation sign specially, add a
branch to `_link`.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise, takewhile

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.errors import Unreadable
from sharpen_sym.expr import conventions
from sharpen_sym.results.claim import Assumption, Attribution
from sharpen_sym.syntax import queries
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.printer import as_written
from sharpen_sym.syntax.tree import Node

_ZERO, _ONE = s.Number(text="0"), s.Number(text="1")
# The sets of numbers: the kind of their members, and how those compare with 0.
_SETS = {
    "R": (Trait.REAL, ""),
    "R+": (Trait.REAL, ">"),
    "R>0": (Trait.REAL, ">"),
    "R≥0": (Trait.REAL, "≥"),
    "Z": (Trait.INTEGER, ""),
    "Z+": (Trait.INTEGER, ">"),
    "Z≥0": (Trait.INTEGER, "≥"),
    "N": (Trait.INTEGER, ">"),
    "N+": (Trait.INTEGER, ">"),
    "N0": (Trait.INTEGER, "≥"),
}


def relation(left: Node, sign: str, right: Node) -> Node:
    return s.RelationChain(left, s.Sign(text=sign, span=right.span), right, span=left.span)


def is_condition(node: Node) -> bool:
    if isinstance(node, s.Bracket) and node.text == "()":
        return is_condition(node.inner)
    if isinstance(node, s.Infix) and node.text in conventions.AND | conventions.OR:
        return any(map(is_condition, node.args))
    return isinstance(node, s.RelationChain)


def simple_parts(node: Node) -> list[Assumption]:
    """Return the parts that must all hold. Raises `Unreadable` if it is no condition."""
    match node:
        case s.RelationChain():
            links = zip(pairwise(node.sides), node.args[1::2], strict=True)
            return [part for (left, right), sign in links for part in _link(left, sign, right)]
        case s.Bracket((inner,), text="()"):
            return simple_parts(inner)
        case s.Infix() if node.text in conventions.OR and is_condition(node):
            return [node]
        case s.Listed() | s.Infix() if any(map(is_condition, node.args)):
            if isinstance(node, s.Listed) or node.text in conventions.AND:
                return _conjunction(node.args)
    raise Unreadable('this is not a condition, such as "x > 0"', node.span[0])


def _conjunction(items: tuple[Node, ...]) -> list[Assumption]:
    """Split a list of conditions. In `a, b > 0, c < 1`, the name a shares the next relation."""
    found: list[Assumption] = []
    waiting: list[Node] = []
    for item in items:
        if queries.is_name(item) and item is not items[-1]:
            waiting.append(item)
            continue
        first = item.args[0] if isinstance(item, s.Infix) else item
        if waiting and not isinstance(first, s.RelationChain):
            raise Unreadable('this is not a condition, such as "x > 0"', waiting[0].span[0])
        for name in waiting:
            _, sign, right, *_ = first.args
            found += simple_parts(first.having(name, sign, right))
        found += simple_parts(item)
        waiting = []
    return found


def _items(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, s.Listed) else (node,)


def _link(left: Node, sign: Node, right: Node) -> Iterator[Assumption]:
    """Yield the simple parts of one relation, whose sides may be lists."""
    if isinstance(left, s.Empty) or isinstance(right, s.Empty):
        raise Unreadable(f"{sign.text} needs two sides", sign.span[0])
    if sign.text == "⊥":
        yield _independence(left, right)
        return
    for subject in _items(left):
        if sign.text == "∈":
            yield from _membership(subject, right)
        elif sign.text == "=" and isinstance(right, s.Listed):
            yield from _one_of(subject, right)
        else:
            yield from (s.RelationChain(subject, sign, other) for other in _items(right))


def _independence(left: Node, right: Node) -> Attribution:
    given: tuple[Node, ...] = ()
    if isinstance(right, s.Given):
        given, right = _items(right.right), right.left
    groups = (side.inner if isinstance(side, s.Bracket) else side for side in (left, right))
    return Attribution(tuple(groups), frozenset([Trait.INDEPENDENT]), given=given)


def _membership(member: Node, values: Node) -> Iterator[Assumption]:
    match values:
        case s.Bracket((listed,), text="{}"):
            yield from _one_of(member, listed)
        case s.Bracket((s.Listed((low, high)),), text="()" | "(]" | "[)" | "[]"):
            yield from _bounded(member, "≥" if values.text[0] == "[" else ">", low)
            yield from _bounded(member, "≤" if values.text[1] == "]" else "<", high)
        case _:
            name = re.sub(r"[_^{}\s]", "", unicodedata.normalize("NFKC", as_written(values)))
            if name not in _SETS:
                raise Unreadable("cannot read this set", values.span[0])
            kind, sign = _SETS[name]
            yield Attribution((member,), frozenset([kind]))
            if sign:
                yield relation(member, sign, _ZERO)


def _bounded(member: Node, sign: str, end: Node) -> Iterator[Node]:
    """Yield the bound on the member, unless it is infinite."""
    size = end.operand if isinstance(end, s.Signed) else end
    if size.text not in ("∞", "inf", "infinity"):
        yield relation(member, sign, end)


def _one_of(member: Node, listed: Node) -> Iterator[Assumption]:
    r"""Yield bounds for consecutive integers, as in `0, 1, \ldots, n`, or else an "or"."""
    items = _items(listed)
    shown = list(takewhile(lambda item: item.text != "…", items))
    is_counted = bool(shown) and all(_follows(*pair) for pair in pairwise(shown))
    if is_counted and not shown[0].text.isdecimal():  # n, …, 1 counts down.
        is_counted = len(shown) < len(items) and not items[-1].text.isdecimal()
    if is_counted:
        yield Attribution((member,), frozenset([Trait.INTEGER]))
        yield relation(member, "≥", shown[0])
        if items[-1].text != "…":
            yield from _bounded(member, "≤", items[-1])
    elif len(shown) == len(items):
        options = [relation(member, "=", item) for item in items]
        yield s.Infix(*options, text="∨", span=listed.span) if len(options) > 1 else options[0]
    else:
        raise Unreadable("dots are read only if the list counts in steps of one", listed.span[0])


def _follows(before: Node, after: Node) -> bool:
    """Whether `after` is `before` plus one."""
    if before.text.isdecimal() and after.text.isdecimal():
        return len(after.text) < 10 and int(after.text) == int(before.text[:10]) + 1
    return after == s.Terms(before, _ONE)
