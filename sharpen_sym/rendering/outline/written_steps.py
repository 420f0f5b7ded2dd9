"""A step of a document, typeset in its author's notation and within the margins."""

import re
from contextlib import suppress

from sharpen_sym.model.errors import InputError
from sharpen_sym.model.trees.notation import as_latex, as_written
from sharpen_sym.model.trees.syntax import Grid, Node, RelationChain
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.blocks import Content, Display, Line, Verbatim, Words
from sharpen_sym.rendering.math.lines import BEFORE_SIGN, width
from sharpen_sym.rendering.math.mathml import mathml
from sharpen_sym.rendering.outline.displays import StepRow, display
from sharpen_sym.rendering.outline.verdicts import MOST_COLUMNS, marked
from sharpen_sym.rendering.wording.quoting import shortened

_BETWEEN_TERMS = re.compile(r" (?=[-+] )")
_MOST_LINES = 12


def typeset(step: Node, status: Status, room: float, note: Words = ()) -> Content:
    """One odd formula must not cost the report: what cannot be set or broken is given as text."""
    tex = as_latex(step)
    grids = (node for node in step.walk() if isinstance(node, Grid))
    columns = max((len(row.args) for grid in grids for row in grid.args), default=0)
    if tex.isascii() and columns <= MOST_COLUMNS and width(tex) <= _MOST_LINES * room:
        with suppress(InputError):
            converted = "\\" not in mathml(tex)
            if converted and _width(shown := display(_rows(step, status, note), room)) <= room:
                return shown
    return [Verbatim(shortened(as_written(step))), " ", *note]


def _rows(step: Node, status: Status, note: Words) -> list[StepRow]:
    if not isinstance(step, RelationChain):
        return [StepRow("", "", _breakable(step), note)]
    first, *sides = map(_breakable, step.sides)
    signs = (marked(as_latex(sign), status) for sign in step.args[1::2])
    return [
        StepRow(first * (k == 1), sign, side, note if k == len(sides) else ())
        for k, (sign, side) in enumerate(zip(signs, sides, strict=True), 1)
    ]


def _breakable(node: Node) -> str:
    return _BETWEEN_TERMS.sub(f" {BEFORE_SIGN}", as_latex(node))


def _width(shown: Display) -> float:
    lines = [line for line in shown.lines if isinstance(line, Line)]
    return max(width(line.left) for line in lines) + max(width(line.right) for line in lines)
