r"""Cases, and the conditions that select them: `a, b > 0` or `n \in \mathbb{N}`."""

import sympy as sp

from sharpen_sym.expr.labelling import label_of
from sharpen_sym.expr.surroundings import Surroundings
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import RELATIONS
from sharpen_sym.syntax import tree
from sharpen_sym.syntax.tree import Bracket, Listed, Node, RelationChain, Sign

_ORDER_SIGNS = frozenset("=≠<≤>≥")
_DOTS = Sign(text="…")
# How a member compares with the lower end, that end, and whether the members are integers.
_SETS = {
    "R_bb": (">", -sp.oo, False),
    "R_bb_plus": (">", sp.S.Zero, False),
    "Z_bb": (">", -sp.oo, True),
    "Z_bb_plus": ("≥", sp.S.One, True),
    "N_bb": ("≥", sp.S.One, True),
    "N_bb_plus": ("≥", sp.S.One, True),
    "N_bb_0": ("≥", sp.S.Zero, True),
}


def all_of(conditions: list[sp.Basic]) -> sp.Basic:
    return sp.And(*conditions, evaluate=False) if conditions[1:] else (*conditions, sp.true)[0]


def cases(node: Node, around: Surroundings) -> sp.Expr:
    rows = [
        (around.value(value), all_of(_conditions(condition, around)))
        for value, condition in (row.args for row in node.args)
    ]
    return sp.Piecewise(*rows, evaluate=False)


def _conditions(node: Node, around: Surroundings) -> list[sp.Basic]:
    if isinstance(node, tree.Infix) and node.text == "∨":
        return [sp.Or(*(all_of(_conditions(x, around)) for x in node.args), evaluate=False)]
    if isinstance(node, Listed | tree.Empty) or node.text == "∧":
        return [condition for part in node.args for condition in _conditions(part, around)]
    if not isinstance(node, RelationChain):
        around.fail("cannot read this condition", node)
    subjects = [around.value(subject) for subject in _items(node.args[0])]
    if node.signs == ("∈",):
        return [found for x in subjects for found in _member(x, node.args[2], around)]
    if node.signs == ("=",) and isinstance(node.args[2], Listed):
        return [found for x in subjects for found in _counted(x, node.args[2], around)]
    links: list[sp.Basic] = []
    for sign, side in zip(node.args[1::2], node.sides[1:], strict=True):
        if sign.text not in _ORDER_SIGNS:
            around.unexpected(sign)
        right = around.value(side)
        links += [link for left in subjects for link in _compared(left, sign.text, right)]
        subjects = [right]
    return links


def _items(node: Node) -> tuple[Node, ...]:
    return node.args if isinstance(node, Listed) else (node,)


def _compared(left: sp.Expr, sign: str, right: sp.Expr) -> list[sp.Basic]:
    infinite = {left, right} & {sp.oo, -sp.oo}
    return [] if infinite else [written.build(RELATIONS[sign], [left, right])]


def _whole(x: sp.Expr) -> list[sp.Basic]:
    return [sp.Eq(x, written.build(sp.floor, [x]), evaluate=False)]


def _member(x: sp.Expr, of: Node, around: Surroundings) -> list[sp.Basic]:
    if isinstance(of, Bracket) and of.text == "{}":
        return _counted(x, of.args[0], around)
    if isinstance(of, Bracket) and of.text[0] in "([" and len(_items(of.args[0])) == 2:
        low, high = map(around.value, of.args[0].args)
        above, below = ">" if of.text[0] == "(" else "≥", "<" if of.text[1] == ")" else "≤"
        return _compared(x, above, low) + _compared(x, below, high)
    label = label_of(of, around)
    if label.text not in _SETS or label.exponent is not None:
        around.fail("cannot read this set", of)
    sign, low, whole = _SETS[label.text]
    return _compared(x, sign, low) + (_whole(x) if whole else [])


def _counted(x: sp.Expr, listed: Node, around: Surroundings) -> list[sp.Basic]:
    r"""Consecutive integers, as in `0, 1, \ldots, n`."""
    items = _items(listed)
    shown = [around.value(item) for item in items[: (*items, _DOTS).index(_DOTS)]]
    steps = {written.evaluated(item - shown[0]) - k for k, item in enumerate(shown)}
    if steps != {0} or not (shown[0].is_Integer or _DOTS in items):
        around.fail("a list is read only if it counts in steps of one", listed)
    high = sp.oo if items[-1] == _DOTS else around.value(items[-1])
    return _compared(x, "≥", shown[0]) + _compared(x, "≤", high) + _whole(x)
