"""A step of a document, typeset in its author's notation and within the margins."""

import re

from sharpen_sym.model.notation import as_latex, as_written
from sharpen_sym.model.syntax import Chain, Node
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.blocks import Code, Content, Line, Words
from sharpen_sym.rendering.displays import Row, display
from sharpen_sym.rendering.lines import BEFORE_SIGN, width
from sharpen_sym.rendering.quoting import shortened
from sharpen_sym.rendering.verdicts import marked

_BETWEEN_TERMS = re.compile(r"(?<=[\w})\]|!']) ?(?=[-+])")
_MOST_LINES = 12


def typeset(step: Node, status: Status, room: float, note: Words = ()) -> Content:
    """What cannot be broken to fit is given as text, which can."""
    if isinstance(step, Chain):
        first, *sides = map(_breakable, step.sides)
        signs = (marked(as_latex(sign), status) for sign in step.args[1::2])
        rows = [
            Row(first * (k == 0), sign, side, note if k + 1 == len(sides) else ())
            for k, (sign, side) in enumerate(zip(signs, sides, strict=True))
        ]
    else:
        rows = [Row("", "", _breakable(step), note)]
    if sum(width(row.left) + width(row.right) for row in rows) <= _MOST_LINES * room:
        shown = display(rows, room)
        lines = [line for line in shown.lines if isinstance(line, Line)]
        if max(width(e.left) for e in lines) + max(width(e.right) for e in lines) <= room:
            return shown
    return [Code(shortened(as_written(step))), " ", *note]


def _breakable(node: Node) -> str:
    return _BETWEEN_TERMS.sub(f" {BEFORE_SIGN}", as_latex(node))
