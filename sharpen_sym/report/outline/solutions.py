"""A solution or an optimum as its answer. The steps behind it are shown only if one fails."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from sharpen_sym.report.blocks import Block, Inline, Paragraph, joined
from sharpen_sym.report.math.lines import width
from sharpen_sym.report.math.pieces import is_tall
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.report.outline import conditions as scope
from sharpen_sym.report.outline import verdicts
from sharpen_sym.report.outline.displays import StepRow, display
from sharpen_sym.report.outline.section import TypesetSection
from sharpen_sym.results.report import Answer, Defined, Entry, Step
from sharpen_sym.results.verdict import weakest

_WIDEST_INLINE = 0.35  # of the line


def blocks(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    for entry, after in zip(entries, [*entries[1:], None], strict=True):
        if isinstance(entry, Answer):
            yield from _stated(section, entry, after if isinstance(after, Defined) else None)


def is_named_by(solved: Entry, entry: Entry) -> bool:
    """Whether the entry only gives a name to the value that was just found."""
    if not (isinstance(solved, Answer) and isinstance(entry, Defined)):
        return False
    body = entry.definition.body
    has_a_name = any(isinstance(e, Defined) and e.definition() == body for e in solved.grounds)
    return [*solved.values.values()] == [body] and not has_a_name


def _stated(section: TypesetSection, solved: Answer, name: Defined | None) -> Iterator[Block]:
    printer, steps = section.printer, [step for each in solved.grounds for step in each.steps]
    mark = section.mark(weakest([*map(section.derivation.status, solved.grounds)]))
    rows = [_answer(printer, solved, x, name) for x in solved.values]
    owners: list[Step | Defined] = [e for e in [*solved.grounds, name] if isinstance(e, Defined)]
    for owner in owners + list(steps):
        rows[-1] = section.tagged(rows[-1], owner)
    rows[-1] = replace(rows[-1], note=mark)
    conditions = scope.beyond(scope.of_step(steps[0]) & solved.where, section.known(solved))
    if solved.kind == "solution" and rows[0].sign == ":=":  # The root's definition says it all.
        note = joined([scope.words(conditions, printer, "for "), mark], " ")
        yield display([replace(rows[0], note=note)], section.room)
        return
    lead = scope.words(conditions, printer, "For ")
    article = "a" if solved.kind.startswith("local") else "the"
    words: list[Inline] = [*lead, f", {article} " if lead else f"{article.title()} "]
    words.append("equation " if solved.kind == "solution" else f"{solved.kind} of ")
    if _fits_in_a_line(section, subject := printer.in_script.tex(solved.subject)):
        words += [verdicts.inline(subject), " "]
    else:
        yield Paragraph(words, runs_on=True)
        yield display([StepRow("", "", printer.tex(solved.subject))], section.room)
        words = []
    words.append("holds at" if solved.kind == "solution" else "is attained at")
    short = [_answer(printer.in_script, solved, x, name) for x in solved.values]
    answers = [f"{row.left} {row.sign} {row.right}" for row in short]
    if not rows[-1].tag and _fits_in_a_line(section, "".join(answers)):
        listed = scope.listed([[verdicts.inline(answer)] for answer in answers], " ")
        yield Paragraph(joined([[*words, *listed, "."], mark], " "), runs_on=True)
    else:
        yield Paragraph(words, runs_on=True)
        yield display(rows, section.room)


def _fits_in_a_line(section: TypesetSection, tex: str) -> bool:
    return not is_tall(tex) and width(tex) <= _WIDEST_INLINE * section.room


def _answer(printer: Printer, solved: Answer, x: sp.Expr, name: Defined | None) -> StepRow:
    value = solved.values[x]
    for each in solved.grounds:
        if isinstance(each, Defined) and each.definition() == value:
            symbol, body = printer.tex(value), printer.tex(each.definition.body)
            if len(solved.values) > 1:  # Each row then starts with its variable.
                return StepRow(printer.tex(x), "=", f"{symbol} := {body}")
            return StepRow(symbol, ":=", body)
    named = f"{printer.tex(name.definition())} := " if name else ""
    return StepRow(printer.tex(x), "=", named + printer.tex(value))
