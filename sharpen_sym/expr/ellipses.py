"""Sums and products that are written with dots."""

import sympy as sp

from sharpen_sym.expr.elements import as_element
from sharpen_sym.expr.surroundings import Surroundings
from sharpen_sym.symbolic import written
from sharpen_sym.syntax.tree import Node

DOTS = sp.Symbol("…")


def fill_dots(
    items: list[sp.Expr], head: type[sp.Basic], node: Node, around: Surroundings
) -> list[sp.Expr]:
    r"""Read `x_1 + x_2 + \dots + x_n` as a sum, if one formula gives the terms that are shown."""
    if DOTS not in items:
        return items
    if items.count(DOTS) > 10:
        around.fail("there are too many dots", node.span[1] - 1)
    gap = items.index(DOTS)
    index = sp.Symbol(
        next(c for c in "kjlirsuvw" if c not in {t.text for t in around.tokens} or c == "w")
    )
    for shown in (3, 2, 1):
        if shown > gap or gap + 1 == len(items) or items[gap + 1] is DOTS:
            continue
        first, last = items[gap - shown], items[gap + 1]
        ends: set[tuple[sp.Expr, sp.Expr]] = set()
        body = _general_term(first, last, index, ends)
        if len(ends) != 1:
            continue
        ((low, high),) = ends
        if not low.is_Integer or (high.is_Integer and high < low + shown):
            continue
        steps = [_general_term(items[gap - shown + k], last, index, ends) for k in range(shown)]
        follows = ends == {(low + k, high) for k in range(shown)} and set(steps) == {body}
        # One term alone does not show the step of 1 + 3 + ... + n.
        if follows and (shown > 1 or body.has(sp.Indexed) or gap == 1):
            filled = written.build(head, [body, (index, low, high)])
            return fill_dots([*items[: gap - shown], filled, *items[gap + 2 :]], head, node, around)
    return around.fail("cannot tell what the dots stand for", node.span[1] - 1)


def _general_term(
    first: sp.Basic, last: sp.Basic, index: sp.Symbol, ends: set[tuple[sp.Expr, sp.Expr]]
) -> sp.Basic:
    """What two terms share, with the index where they differ. The differences go into `ends`."""
    if first == last:
        return first
    if first.is_Symbol and last.is_Symbol:
        (stem, _, low), (other, _, high) = first.name.rpartition("_"), last.name.rpartition("_")
        if stem and stem == other and low.isdecimal():
            ends.add((sp.Integer(low), sp.Integer(high) if high.isdecimal() else sp.Symbol(high)))
            return as_element(sp.Symbol(f"{stem}_{index}"), [index.name])
    if first.args and first.func == last.func and len(first.args) == len(last.args):
        pairs = zip(first.args, last.args, strict=True)
        return written.build(first.func, [_general_term(a, b, index, ends) for a, b in pairs])
    ends.add((first, last))
    return index
