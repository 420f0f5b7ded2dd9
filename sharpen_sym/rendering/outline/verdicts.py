"""A verdict in full: how the claim was read, where it fails, and what would mend it."""

import re
from collections.abc import Sequence

import sympy as sp

from sharpen_sym.model.relations import is_relation
from sharpen_sym.model.verdict import Status, Verdict, Witness
from sharpen_sym.rendering.blocks import (
    Card,
    Display,
    Inline,
    InlineMath,
    Item,
    Listing,
    Mark,
    Verbatim,
    Words,
    joined,
)
from sharpen_sym.rendering.math.lines import unbroken
from sharpen_sym.rendering.math.printer import Printer, number
from sharpen_sym.rendering.outline.displays import StepRow, display
from sharpen_sym.rendering.wording.quoting import MOST_REPAIRS

LABEL_WIDTH = 7  # ems, which a card and the labels of a listing take from the line
_DOUBTS = {Status.REFUTED: r"\times", Status.UNDECIDED: "?"}
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def math(expr: sp.Basic, printer: Printer) -> InlineMath:
    return InlineMath(unbroken(printer.tex(expr)))


def row(relation: sp.Basic, status: Status, printer: Printer) -> StepRow:
    if not is_relation(relation):
        return StepRow("", "", printer.tex(relation))
    return StepRow(
        printer.tex(relation.lhs), marked(printer.sign(relation), status), printer.tex(relation.rhs)
    )


def marked(sign: str, status: Status) -> str:
    """Unless the relation holds, its sign says so."""
    return sign if status.holds else rf"\overset{{{_DOUBTS[status]}}}{{{sign}}}"


def value(text: str) -> Inline:
    """A value as a verdict gives it: digits, or a word such as "diverges"."""
    if text.lstrip("-") == "oo":
        return InlineMath(text.replace("oo", r"\infty"))
    return InlineMath(number(text).tex) if _NUMBER.fullmatch(text) else text


def witness_words(witness: Witness, printer: Printer) -> Words:
    def named(name: str) -> sp.Expr:
        data, _, index = name.rpartition("_")
        is_element = name not in printer.notation and data in printer.notation and index.isdecimal()
        return sp.IndexedBase(data)[int(index)] if is_element else sp.Symbol(name)

    point = (sp.Eq(named(name), x, evaluate=False) for name, x in witness.point.items())
    at = joined(([math(equation, printer.in_script)] for equation in point), ", ")
    sides = ["left side ", value(witness.left), ", right side ", value(witness.right)]
    return joined([at, sides], ": ")


def shown(relation: sp.Basic, status: Status, printer: Printer, room: float) -> Display:
    return display([row(relation, status, printer)], room)


def card(
    verdict: Verdict,
    printer: Printer,
    room: float,
    title: Words = (),
    source: str = "",
    assumed: Sequence[Words] = (),
) -> Card:
    room -= LABEL_WIDTH
    items: list[Item] = [
        ("source", [Verbatim(source)] if source else []),
        (
            "read as",
            [] if verdict.claim is None else shown(verdict.claim, verdict.status, printer, room),
        ),
        ("assuming", joined(assumed, ", ")),
    ]
    if witness := verdict.witness:
        items.append(("at" if witness.point else "values", witness_words(witness, printer)))
    elif verdict.value:
        items.append(("value", [Verbatim(verdict.value)]))
    items.append(("because", [verdict.reason]))
    for position, repair in enumerate(verdict.repairs[:MOST_REPAIRS]):
        items.append(("or if" if position else "holds if", [repair.description]))
        if not (position or repair.conditions or repair.claim == verdict.claim):
            items.append(("", shown(repair.claim, Status.TESTED, printer, room)))
    listing = Listing([item for item in items if item[1]])
    return Card(verdict.status, joined([[Mark(verdict.status)], title], " "), [listing])
