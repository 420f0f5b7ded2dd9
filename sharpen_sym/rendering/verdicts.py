"""A verdict in full: how the claim was read, where it fails, and what would mend it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import sympy as sp

from sharpen_sym.model.claim import Place
from sharpen_sym.model.relations import is_relation
from sharpen_sym.model.verdict import Status, Verdict, Witness
from sharpen_sym.rendering.blocks import (
    Card,
    Code,
    Display,
    Inline,
    Listing,
    Mark,
    Math,
    Words,
    joined,
)
from sharpen_sym.rendering.displays import Row, display
from sharpen_sym.rendering.formulas import Printer, number, sign
from sharpen_sym.rendering.lines import unbroken

LABEL_WIDTH = 7  # ems, which a card and the labels of a listing take from the line
_MOST_REPAIRS = 3
_DOUBTS = {Status.REFUTED: r"\times", Status.UNDECIDED: "?"}
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def math(expr: sp.Basic, printer: Printer) -> Math:
    return Math(unbroken(printer.tex(expr)))


def row(relation: sp.Basic, status: Status, printer: Printer) -> Row:
    """Unless the relation holds, its sign says so."""
    if not is_relation(relation):
        return Row("", "", printer.tex(relation))
    shown = (
        sign(relation) if status.holds else rf"\overset{{{_DOUBTS[status]}}}{{{sign(relation)}}}"
    )
    return Row(printer.tex(relation.lhs), shown, printer.tex(relation.rhs))


def value(text: str) -> Inline:
    """A value as a verdict gives it: digits, or a word such as "diverges"."""
    if text.lstrip("-") == "oo":
        return Math(text.replace("oo", r"\infty"))
    return Math(number(text).tex) if _NUMBER.fullmatch(text) else text


def witness_words(witness: Witness, printer: Printer) -> Words:
    def named(name: str) -> sp.Expr:
        data, _, index = name.rpartition("_")
        is_element = name not in printer.notation and data in printer.notation and index.isdecimal()
        return sp.IndexedBase(data)[int(index)] if is_element else sp.Symbol(name)

    point = (sp.Eq(named(name), x, evaluate=False) for name, x in witness.point.items())
    at = joined(([math(equation, printer.in_script)] for equation in point), ", ")
    sides = ["left side ", value(witness.left), ", right side ", value(witness.right)]
    return joined([at, sides], ": ")


def where(place: Place) -> str:
    """Short, and without the folders of whoever made the report."""
    path = Path(place.file)
    if path.is_absolute():
        path = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(path.name)
    return f"{path}:{place.line}"


def tally(statuses: Iterable[Status]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[s]} {s}" for s in reversed(Status) if counts[s]) or "no claims"


def card(
    verdict: Verdict,
    printer: Printer,
    room: float,
    title: Words = (),
    source: str = "",
    assumed: Sequence[Words] = (),
) -> Card:
    def shown(relation: sp.Basic, status: Status) -> Display:
        return display([row(relation, status, printer)], room - LABEL_WIDTH)

    items: list[tuple[str, Words | Display]] = [
        ("source", [Code(source)] if source else []),
        ("read as", [] if verdict.claim is None else shown(verdict.claim, verdict.status)),
        ("assuming", joined(assumed, ", ")),
    ]
    if witness := verdict.witness:
        items.append(("at" if witness.point else "values", witness_words(witness, printer)))
    elif verdict.value:
        items.append(("value", [Code(verdict.value)]))
    items.append(("because", [verdict.reason]))
    for position, repair in enumerate(verdict.repairs[:_MOST_REPAIRS]):
        items.append(("or if" if position else "holds if", [repair.description]))
        if not (position or repair.conditions or repair.claim == verdict.claim):
            items.append(("", shown(repair.claim, Status.TESTED)))
    listing = Listing([item for item in items if item[1]])
    return Card(verdict.status, joined([[Mark(verdict.status)], title], " "), [listing])
