"""Turn each kind of entry of a derivation into blocks.

`step_blocks` shows definitions and chains, and `answer_blocks` solutions and optima. The rest shows
what a source prints: its numbers, tables and errata. `derivation` chooses among them.

An *entry* is one item of a checked derivation: a definition (`Defined`), a chain of steps such as
a = b = c (`Calculation`), a solution or optimum (`Answer`), or something that the source prints.
An answer's `grounds` are the entries that establish it. A *block* is a paragraph, display, table or
card, in no particular output format. A `StepRow` is one line of a display, and its `tag` is the
equation number. The `section` has the printer, the width of a line (`room`) and the verdicts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from sharpen_sym.report.blocks import (
    Block,
    Card,
    Inline,
    InlineMath,
    Mark,
    Paragraph,
    Tabular,
    Words,
    join_words,
)
from sharpen_sym.report.math import applications
from sharpen_sym.report.math.lines import width
from sharpen_sym.report.math.pieces import is_tall
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.report.outline import conditions, verdicts
from sharpen_sym.report.outline.section import TypesetSection
from sharpen_sym.report.outline.verdicts import StepRow, display, displays
from sharpen_sym.report.text import split_formulas
from sharpen_sym.report.wording import format_recomputed, only_as_rounded
from sharpen_sym.results.report import (
    Answer,
    Calculation,
    Defined,
    Entry,
    Erratum,
    PrintedNumber,
    Step,
    Table,
)
from sharpen_sym.results.verdict import weakest
from sharpen_sym.symbolic.nodes import Rounded

_WIDEST_INLINE = 0.35  # of the line
_WIDEST_IN_TABLE = 0.4  # of the line


def step_blocks(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    """Yield definitions and chains as displays, joined so that no side is shown twice."""
    chains: list[list[StepRow]] = []
    for before, entry in zip([None, *entries], entries, strict=False):
        first, *rest = rows = list(_step_rows(section, entry))
        if _names_result(section, before, entry) and chains[-1][0].left and not first.tag:
            # "a = b" and "f := b" become "f := a = b".
            start, *more = chains[-1]
            if start.sign != ":=":
                chains[-1] = [replace(first, right=start.left), replace(start, left=""), *more]
                continue
        if _continues(before, entry):
            chains[-1] += [replace(first, left=""), *rest]
        else:
            chains.append(rows)
    return displays(chains, section.room)


def _names_result(section: TypesetSection, chain: Entry | None, entry: Entry) -> bool:
    """Whether the entry defines a name for the result of a chain of unconditional equations."""
    if not (isinstance(chain, Calculation) and isinstance(entry, Defined)):
        return False
    return chain.rows[-1].claim.relation.rhs == entry.definition.body and all(
        isinstance(step.claim.relation, sp.Eq)
        and section.derivation.verdicts[step].status.holds
        and not conditions.clauses_of(
            conditions.difference(conditions.of_step(step), section.known(chain)), section.printer
        )
        for step in chain.rows
    )


def _continues(before: Entry | None, entry: Entry) -> bool:
    """Whether the entry starts with what was just defined or found."""
    if isinstance(before, Defined) and entry.steps:
        return bool(entry.steps[0].claim.relation.lhs == before.definition())
    if isinstance(before, Calculation) and entry.steps:
        found = before.rows[-1].claim.relation
        is_equation = isinstance(found, sp.Eq) and bool(found.rhs.args)
        return is_equation and bool(entry.steps[0].claim.relation.lhs == found.rhs)
    return False


def _step_rows(section: TypesetSection, entry: Entry) -> Iterator[StepRow]:
    """Yield a row for each step, with its new conditions, its reason and its status beside it."""
    printer = section.printer
    if isinstance(entry, Defined):
        left, right = printer.tex(entry.definition()), printer.tex(entry.definition.body)
        yield section.tagged(StepRow(left, ":=", right), entry)
    known = section.known(entry)
    limits: list[str] = []
    for position, step in enumerate(entry.steps):
        verdict = section.derivation.verdicts[step]
        extra = conditions.difference(conditions.of_step(step), known)
        known &= extra
        earlier, limits = limits, applications.limits_of_orders(printer, step.claim.relation)
        remarks: list[Words] = [conditions.words(extra, printer, "for ")]
        remarks += [["as ", InlineMath(limit)] for limit in limits if limit not in earlier]
        remarks.append(section.words(step.reason))
        if isinstance(entry, PrintedNumber):
            found = verdicts.value(format_recomputed(step, verdict))
            remarks += [section.words(entry.at), ["recomputed as ", found]]
        row = verdicts.row(step.claim.relation, verdict.status, printer)
        note = join_words([join_words(remarks, "; "), section.mark(verdict.status)], " ")
        yield section.tagged(replace(row, left="" if position else row.left, note=note), step)


def answer_blocks(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    """Yield each solution or optimum as its answer, without the steps behind it."""
    for entry, after in zip(entries, [*entries[1:], None], strict=True):
        if isinstance(entry, Answer):
            yield from _state_answer(section, entry, after if isinstance(after, Defined) else None)


def names_answer(answer: Entry, entry: Entry) -> bool:
    """Whether the entry only gives a name to the value that was just found."""
    if not (isinstance(answer, Answer) and isinstance(entry, Defined)):
        return False
    body = entry.definition.body
    has_a_name = any(isinstance(e, Defined) and e.definition() == body for e in answer.grounds)
    return [*answer.values.values()] == [body] and not has_a_name


def _state_answer(section: TypesetSection, answer: Answer, name: Defined | None) -> Iterator[Block]:
    """Yield the sentence that states an answer. A long formula in it gets a display.

    For example: "For n > 0, the maximum of f(x) is attained at x = 1/n."
    """
    printer, steps = section.printer, [step for each in answer.grounds for step in each.steps]
    mark = section.mark(weakest([*map(section.derivation.status, answer.grounds)]))
    rows = [_answer_row(printer, answer, x, name) for x in answer.values]
    owners: list[Step | Defined] = [e for e in [*answer.grounds, name] if isinstance(e, Defined)]
    for owner in owners + list(steps):
        rows[-1] = section.tagged(rows[-1], owner)
    rows[-1] = replace(rows[-1], note=mark)
    extra = conditions.difference(
        conditions.of_step(steps[0]) & answer.where, section.known(answer)
    )
    if answer.kind == "solution" and rows[0].sign == ":=":  # The root's definition says it all.
        note = join_words([conditions.words(extra, printer, "for "), mark], " ")
        yield display([replace(rows[0], note=note)], section.room)
        return
    lead = conditions.words(extra, printer, "For ")
    article = "a" if answer.kind.startswith("local") else "the"
    words: list[Inline] = [*lead, f", {article} " if lead else f"{article.title()} "]
    words.append("equation " if answer.kind == "solution" else f"{answer.kind} of ")
    if _fits_in_a_line(section, subject := printer.in_script.tex(answer.subject)):
        words += [verdicts.inline(subject), " "]
    else:
        yield Paragraph(words, runs_on=True)
        yield display([StepRow("", "", printer.tex(answer.subject))], section.room)
        words = []
    words.append("holds at" if answer.kind == "solution" else "is attained at")
    short = [_answer_row(printer.in_script, answer, x, name) for x in answer.values]
    texts = [f"{row.left} {row.sign} {row.right}" for row in short]
    if not rows[-1].tag and _fits_in_a_line(section, "".join(texts)):
        listed = conditions.join_clauses([[verdicts.inline(text)] for text in texts], " ")
        yield Paragraph(join_words([[*words, *listed, "."], mark], " "), runs_on=True)
    else:
        yield Paragraph(words, runs_on=True)
        yield display(rows, section.room)


def _fits_in_a_line(section: TypesetSection, tex: str) -> bool:
    return not is_tall(tex) and width(tex) <= _WIDEST_INLINE * section.room


def _answer_row(printer: Printer, answer: Answer, x: sp.Expr, name: Defined | None) -> StepRow:
    """Return the row that gives the value of x, with its name if it has one."""
    value = answer.values[x]
    for each in answer.grounds:
        if isinstance(each, Defined) and each.definition() == value:
            symbol, body = printer.tex(value), printer.tex(each.definition.body)
            if len(answer.values) > 1:  # Each row then starts with its variable.
                return StepRow(printer.tex(x), "=", f"{symbol} := {body}")
            return StepRow(symbol, ":=", body)
    named = f"{printer.tex(name.definition())} := " if name else ""
    return StepRow(printer.tex(x), "=", named + printer.tex(value))


def fits_a_table(section: TypesetSection, number: Entry) -> bool:
    """Whether the entry is a printed number whose subject fits in a table's cell."""
    if not isinstance(number, PrintedNumber):
        return False
    formula = section.printer.tex(number.step.claim.relation.lhs)
    return bool(number.name) or width(formula) <= _WIDEST_IN_TABLE * section.room


def _printed_and_recomputed(section: TypesetSection, step: Step) -> tuple[Inline, Inline]:
    """Return a number as the source prints it, and as it was recomputed."""
    found = format_recomputed(step, section.derivation.verdicts[step])
    return verdicts.math(step.claim.relation.rhs, section.printer), verdicts.value(found)


def number_blocks(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    """Yield printed numbers beside their recomputed values: a table, or a sentence for just one."""
    numbers = [entry for entry in entries if isinstance(entry, PrintedNumber)]
    rows: list[list[Words]] = []
    for entry in numbers:
        formula = verdicts.math(entry.step.claim.relation.lhs, section.printer)
        subject = section.words(entry.name) if entry.name else [formula]
        printed, found = _printed_and_recomputed(section, entry.step)
        mark = section.mark(section.derivation.status(entry))
        place = section.words(f" ({entry.at})" if entry.at else "")
        rows.append([[*subject, *place], [printed], [found], mark])
    if len(rows) == 1:
        ((name, old, new, status),) = rows
        yield Paragraph([*name, ": printed as ", *old, ", recomputed as ", *new, ". ", *status])
        return
    header: list[Words] = [["Quantity"], ["Printed"], ["Recomputed"]]
    if any(status for *_, status in rows):
        header.append([])
    yield Tabular([], header, [row[: len(header)] for row in rows])


def table_block(section: TypesetSection, table: Table) -> Tabular:
    """Return a table of the source, with each cell as printed and as recomputed."""

    def heading(given: sp.Basic | str) -> Words:
        if isinstance(given, sp.Basic):
            return [verdicts.math(given, section.printer.in_script)]
        return section.words(str(given))

    verdict_of = section.derivation.verdicts
    starred = {step for step in table.steps if only_as_rounded(step, verdict_of[step], table.bound)}
    no_star = r"\phantom{^{*}}" if starred else ""  # keeps the digits aligned

    def cell(step: Step) -> Words:
        printed, value = _printed_and_recomputed(section, step)
        star = r"^{*}" if step in starred else no_star
        failed: Words = (
            [] if verdict_of[step].status.holds else [Mark(verdict_of[step].status), " "]
        )
        return [*failed, printed, " (", value, ")", InlineMath("{}" + star) if star else ""]

    note: list[Inline] = ["As printed, and in brackets as recomputed."]
    if table.bound:
        note.append(f" The source prints each as a bound, “{table.bound}”")
        note.append("; a star shows where that holds only as rounded." if starred else ".")
    return Tabular(
        section.words(table.title),
        [[], *map(heading, table.columns)],
        [[heading(r), *map(cell, row)] for r, row in zip(table.rows, table.cells, strict=True)],
        join_words([note, section.mark(section.derivation.status(table))], " "),
    )


def erratum_card(section: TypesetSection, erratum: Erratum) -> Card:
    """Return the card that shows an erratum's printed and corrected forms."""
    status, verdict_of = section.derivation.status(erratum), section.derivation.verdicts
    rows = []
    for step, role in zip(erratum.steps, ("as printed", "corrected"), strict=True):
        row = verdicts.row(step.claim.relation, verdict_of[step].status, section.printer)
        is_number = isinstance(step.claim.relation.rhs, Rounded)
        if erratum.name and is_number and width(row.left) > _WIDEST_IN_TABLE * section.room:
            row = replace(row, left=r"\text{its value}")
        note = join_words([[role], section.mark(verdict_of[step].status)], " ")
        if step is erratum.printed and status.holds:
            note = [f"{role}, which is wrong"]
        rows.append(replace(row, note=note))
    body: list[Block] = [Paragraph(section.words(erratum.note))] if erratum.note else []
    body += [display(rows, section.room - 2), *_counterexample(section, erratum.printed)]
    extra = conditions.difference(conditions.of_step(erratum.printed), section.throughout)
    heading = f"{'Erratum' if status.holds else 'Unconfirmed erratum'} ({erratum.at})"
    subject = join_words([split_formulas(heading), section.words(erratum.name)], ": ")
    title = join_words([subject, conditions.words(extra, section.printer, "for ")], ", ")
    return Card("erratum" if status.holds else status, title, body)


def _counterexample(section: TypesetSection, step: Step) -> Iterator[Paragraph]:
    verdict = section.derivation.verdicts[step]
    if verdict.value and isinstance(step.claim.relation.rhs, Rounded):
        found = verdicts.value(format_recomputed(step, verdict, extra=6))
        yield Paragraph(["Recomputed, it is ", found, "."], aside=True)
    elif witness := verdict.witness:
        lead = "The printed form fails" + (" at " if witness.point else ": ")
        yield Paragraph([lead, *verdicts.witness_words(witness, section.printer), "."], aside=True)
