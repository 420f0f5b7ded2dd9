"""Typeset a verdict: how the claim was read, where it fails, and what would fix it."""

import re
from collections.abc import Sequence

import sympy as sp

from sharpen_sym.report.blocks import (
    Card,
    Display,
    Inline,
    InlineMath,
    Item,
    Listing,
    Mark,
    Verbatim,
    Words,
    join_words,
)
from sharpen_sym.report.math.lines import strip_breaks
from sharpen_sym.report.math.printer import Printer, number
from sharpen_sym.report.outline.displays import StepRow, display
from sharpen_sym.report.wording import MOST_REPAIRS
from sharpen_sym.results.verdict import Status, Verdict, Witness
from sharpen_sym.symbolic.nodes import is_relation

LABEL_WIDTH = 7  # ems, which a card and the labels of a listing take from the line
_STATUS_MARKS = {Status.REFUTED: r"\times", Status.UNDECIDED: "?"}
MOST_COLUMNS = 10  # of a matrix, in amsmath
_NUMBER = re.compile(r"-?\d+(/\d+|(\.\d+)?(e[-+]?\d+)?)")
_MATRIX = re.compile(rf"\[{_NUMBER.pattern}(;? {_NUMBER.pattern})*\]")


def math(expr: sp.Basic, printer: Printer) -> InlineMath:
    return inline(printer.tex(expr))


def inline(tex: str) -> InlineMath:
    return InlineMath(strip_breaks(tex))


def row(relation: sp.Basic, status: Status, printer: Printer) -> StepRow:
    """Return the row of a relation, whose sign shows whether it holds."""
    if not is_relation(relation):
        return StepRow("", "", printer.tex(relation))
    return StepRow(
        printer.tex(relation.lhs),
        mark_sign(printer.sign(relation), status),
        printer.tex(relation.rhs),
    )


def mark_sign(sign: str, status: Status) -> str:
    """Return the sign, with a cross or a question mark over it unless the relation holds."""
    return sign if status.holds else rf"\overset{{{_STATUS_MARKS[status]}}}{{{sign}}}"


def value(text: str) -> Inline:
    """Typeset a verdict's value: digits, a matrix "[1 2; 3 4]", or a word such as "diverges"."""
    if text.lstrip("-") == "oo":
        return InlineMath(text.replace("oo", r"\infty"))
    if _NUMBER.fullmatch(text):
        return InlineMath(number(text).tex)
    rows = [row.split() for row in text[1:-1].split(";")]
    if not (_MATRIX.fullmatch(text) and all(0 < len(row) <= MOST_COLUMNS for row in rows)):
        return text
    body = r" \\ ".join(" & ".join(number(entry).tex for entry in row) for row in rows)
    return InlineMath(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}")


def witness_words(witness: Witness, printer: Printer) -> Words:
    """Return a counterexample: its point, and the values of both sides there."""

    def named(name: str) -> Inline:
        data, _, index = name.rpartition("_")
        if name not in printer.notation and data in printer.notation and index.isdecimal():
            return math(sp.IndexedBase(data)[int(index)], printer)
        return math(sp.Symbol(name), printer) if name.rstrip("'").isidentifier() else name

    def equation(name: str, x: sp.Expr | str) -> Words:
        left = named(name)
        right = value(x) if isinstance(x, str) else math(x, printer.in_script)
        if isinstance(left, InlineMath) and isinstance(right, InlineMath):
            return [InlineMath(f"{left.tex} = {right.tex}")]
        return [left, " = ", right]

    at = join_words((equation(name, x) for name, x in witness.point.items()), ", ")
    sides = ["left side ", value(witness.left), ", right side ", value(witness.right)]
    return join_words([at, sides], ": ")


def relation_display(relation: sp.Basic, status: Status, printer: Printer, room: float) -> Display:
    return display([row(relation, status, printer)], room)


def card(
    verdict: Verdict,
    printer: Printer,
    room: float,
    title: Words = (),
    source: str = "",
    assumed: Sequence[Words] = (),
) -> Card:
    """Return the card that shows a verdict in full."""
    room -= LABEL_WIDTH
    items: list[Item] = [("source", [Verbatim(source)] if source else [])]
    if verdict.claim is not None:
        items.append(("read as", relation_display(verdict.claim, verdict.status, printer, room)))
    items.append(("assuming", join_words(assumed, "; ")))
    if witness := verdict.witness:
        items.append(("at" if witness.point else "values", witness_words(witness, printer)))
    elif verdict.value:
        items.append(("value", [Verbatim(verdict.value)]))
    items.append(("because", [verdict.reason]))
    for position, repair in enumerate(verdict.repairs[:MOST_REPAIRS]):
        items.append(("or if" if position else "holds if", [repair.description]))
        if not (position or repair.conditions or repair.claim == verdict.claim):
            items.append(("", relation_display(repair.claim, Status.TESTED, printer, room)))
    listing = Listing([(label, content) for label, content in items if content])
    return Card(verdict.status, join_words([[Mark(verdict.status)], title], " "), [listing])
