"""Definitions and chains as displays, in which nothing is said twice."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from sharpen_sym.report.blocks import Block, InlineMath, Words, joined
from sharpen_sym.report.math import applications
from sharpen_sym.report.outline import conditions as scope
from sharpen_sym.report.outline import verdicts
from sharpen_sym.report.outline.displays import StepRow, displays
from sharpen_sym.report.outline.section import TypesetSection
from sharpen_sym.report.wording import recomputed
from sharpen_sym.results import report
from sharpen_sym.results.report import Entry


def blocks(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    chains: list[list[StepRow]] = []
    for before, entry in zip([None, *entries], entries, strict=False):
        first, *rest = rows = list(_rows(section, entry))
        if _is_named_by(section, before, entry) and chains[-1][0].left and not first.tag:
            # "a = b" and "f := b" become "f := a = b".
            start, *more = chains[-1]
            if start.sign != ":=":
                chains[-1] = [replace(first, right=start.left), replace(start, left=""), *more]
                continue
        if _carries_on(before, entry):
            chains[-1] += [replace(first, left=""), *rest]
        else:
            chains.append(rows)
    return displays(chains, section.room)


def _is_named_by(section: TypesetSection, chain: Entry | None, entry: Entry) -> bool:
    if not (isinstance(chain, report.Calculation) and isinstance(entry, report.Defined)):
        return False
    return chain.rows[-1].claim.relation.rhs == entry.definition.body and all(
        isinstance(step.claim.relation, sp.Eq)
        and section.derivation.verdicts[step].status.holds
        and not scope.parts(
            scope.beyond(scope.of_step(step), section.known(chain)), section.printer
        )
        for step in chain.rows
    )


def _carries_on(before: Entry | None, entry: Entry) -> bool:
    """Whether it starts with what was just defined or found."""
    if isinstance(before, report.Defined) and entry.steps:
        return bool(entry.steps[0].claim.relation.lhs == before.definition())
    if isinstance(before, report.Calculation) and entry.steps:
        found = before.rows[-1].claim.relation
        is_equation = isinstance(found, sp.Eq) and bool(found.rhs.args)
        return is_equation and bool(entry.steps[0].claim.relation.lhs == found.rhs)
    return False


def _rows(section: TypesetSection, entry: Entry) -> Iterator[StepRow]:
    printer = section.printer
    if isinstance(entry, report.Defined):
        left, right = printer.tex(entry.definition()), printer.tex(entry.definition.body)
        yield section.tagged(StepRow(left, ":=", right), entry)
    known = section.known(entry)
    limits: list[str] = []
    for position, step in enumerate(entry.steps):
        verdict = section.derivation.verdicts[step]
        conditions = scope.beyond(scope.of_step(step), known)
        known &= conditions
        earlier, limits = limits, applications.limits_of_orders(printer, step.claim.relation)
        said: list[Words] = [scope.words(conditions, printer, "for ")]
        said += [["as ", InlineMath(limit)] for limit in limits if limit not in earlier]
        said.append(section.words(step.reason))
        if isinstance(entry, report.PrintedNumber):
            found = verdicts.value(recomputed(step, verdict))
            said += [section.words(entry.at), ["recomputed as ", found]]
        row = verdicts.row(step.claim.relation, verdict.status, printer)
        note = joined([joined(said, "; "), section.mark(verdict.status)], " ")
        yield section.tagged(replace(row, left="" if position else row.left, note=note), step)
