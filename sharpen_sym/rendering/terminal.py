"""The report that `sharpen-sym check` prints: what was checked, then the faults, then a tally."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import sympy as sp
from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from sharpen_sym.model.claim import Place
from sharpen_sym.model.printing import as_text
from sharpen_sym.model.relations import Rounded
from sharpen_sym.model.report import CheckedDerivation, Entry, Erratum, Report, Table
from sharpen_sym.model.verdict import Status, Verdict
from sharpen_sym.rendering.numbers import only_as_rounded, recomputed

_STYLES = {
    Status.PROVED: "green",
    Status.TESTED: "green",
    Status.UNDECIDED: "yellow",
    Status.REFUTED: "bold red",
}
_LONGEST_FORMULA = 600
_MOST_REASONS = 8


def _text(text: str, style: str = "") -> Text:
    """Users' text, in which neither markup nor escape sequences have any effect."""
    return Text(re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text), style)


def _formula(expr: sp.Basic | str) -> str:
    text = expr if isinstance(expr, str) else as_text(expr)
    return (
        text
        if len(text) <= _LONGEST_FORMULA
        else f"{text[: _LONGEST_FORMULA // 2]} … {text[-_LONGEST_FORMULA // 2 :]}"
    )


def _where(place: Place) -> str:
    path = Path(place.file)
    return (
        f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{place.line}"
    )


def _labelled(rows: Iterable[tuple[str, str]], indent: int = 2) -> RenderableType:
    grid = Grid.grid(Column(style="dim", min_width=9), Column(overflow="fold"), padding=(0, 1))
    for label, text in rows:
        if text:
            grid.add_row(label, _text(text))
    return Padding.indent(grid, indent)


def describe(
    verdict: Verdict, place: Place | None = None, what: str = "", assumed: Sequence[str] = ()
) -> RenderableType:
    """One verdict in full."""
    heading = Text.assemble(
        _text(f"{_where(place)}: " if place else "", "bold"),
        (verdict.status, _STYLES[verdict.status]),
        _text(f": {what}" if what else ""),
    )
    heading.no_wrap, heading.overflow = (
        True,
        "ignore",
    )  # Editors follow file:line only if it is whole.
    witness = verdict.witness
    rows = [
        ("read as", "" if verdict.claim is None else _formula(verdict.claim)),
        ("assuming", ", ".join(assumed)),
        ("at" if witness and witness.point else "values", str(witness or "")),
        ("value", "" if witness else verdict.value or ""),
        ("because", verdict.reason),
        *(
            ("or if" if i else "holds if", _formula(r.description))
            for i, r in enumerate(verdict.repairs[:3])
        ),
    ]
    return Group(heading, _labelled(rows))


def _tally(statuses: Iterable[Status]) -> Text:
    counts = Counter(statuses)
    parts = [
        Text(f"{counts[s]} {s}", "" if s.holds else _STYLES[s])
        for s in reversed(Status)
        if counts[s]
    ]
    return Text(", ").join(parts or [Text("no claims")])


def _statuses(derivation: CheckedDerivation) -> Iterator[Status]:
    for entry in derivation.entries:
        if isinstance(entry, Erratum):
            yield derivation.status(entry)
        else:
            yield from (derivation.verdicts[step].status for step in entry.steps)


def _table(table: Table, derivation: CheckedDerivation) -> RenderableType:
    grid = Grid(
        "",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1),
        collapse_padding=True,
    )
    for heading in table.columns:
        grid.add_column(_text(_formula(heading)), justify="right", overflow="fold")
    marked = 0
    for heading, cells in zip(table.rows, table.cells, strict=True):
        row = []
        for step in cells:
            verdict = derivation.verdicts[step]
            marked += (star := only_as_rounded(step, verdict, table.bound))
            value = f" {recomputed(step, verdict)}{'*' if star else ' ' * bool(table.bound)}"
            row.append(
                Text.assemble(
                    (step.claim.relation.rhs.text, "bold"),
                    (value, "cyan" if verdict.status.holds else _STYLES[verdict.status]),
                )
            )
        grid.add_row(_text(_formula(heading)), *row)
    notes = [
        Text(f'* In these {marked} cells, "{table.bound}" holds only as rounded.', "dim")
    ] * bool(marked)
    title = Text.assemble(_text(table.title), (" (printed, then recomputed)", "dim"))
    return Padding(Group(title, grid, *notes), (1, 0, 0, 2), expand=False)


def _errata(derivations: Sequence[CheckedDerivation]) -> Iterator[RenderableType]:
    confirmed = [
        (d, e)
        for d in derivations
        for e in d.entries
        if isinstance(e, Erratum) and d.status(e).holds
    ]
    if not confirmed:
        return
    columns = (
        Column(name, overflow="fold", ratio=ratio)
        for name, ratio in (("Erratum", 2), ("printed", 3), ("right", 3), ("witness", 3))
    )
    grid = Grid(
        *columns, box=box.HORIZONTALS, show_edge=False, pad_edge=False, expand=True, show_lines=True
    )
    for derivation, erratum in confirmed:
        forms = [step.claim.relation for step in erratum.steps]
        shared = forms[0].lhs == forms[1].lhs and forms[0].func is forms[1].func
        subject = (erratum.name or _formula(forms[0].lhs)) if shared else erratum.name
        witness = derivation.verdicts[erratum.printed].witness
        assert witness
        seen = (
            witness.left
            if isinstance(forms[0].rhs, Rounded) and not witness.point
            else str(witness)
        )
        place = Text("\n").join([_text(erratum.at, "bold"), *[_text(subject)] * bool(subject)])
        grid.add_row(
            place, *(_text(_formula(form.rhs if shared else form)) for form in forms), _text(seen)
        )
    yield Padding(grid, (1, 0, 0, 2))


def _source(source: str, derivations: Sequence[CheckedDerivation]) -> Iterator[RenderableType]:
    if source:
        yield _text(source, "bold")
    grid = Grid.grid(Column(overflow="fold"), Column(), padding=(0, 3))
    for derivation in derivations:
        mark = Text("✓ ", "green") if derivation.passed else Text("✗ ", "bold red")
        grid.add_row(mark + _text(derivation.title), _tally(_statuses(derivation)))
    yield Padding.indent(grid, 2 * bool(source))
    yield from (_table(e, d) for d in derivations for e in d.entries if isinstance(e, Table))
    yield from _errata(derivations)
    yield ""


def faults(derivation: CheckedDerivation) -> Iterator[RenderableType]:
    """Each step that makes the derivation fail, in full."""
    for entry in derivation.entries:
        for step in entry.steps:
            verdict = derivation.verdicts[step]
            if isinstance(entry, Erratum) and step is entry.printed:
                if verdict.status is not Status.REFUTED:
                    yield describe(
                        verdict,
                        step.place,
                        f"the printed form of the erratum at {entry.at} was not refuted",
                    )
            elif not verdict.status.holds:
                yield describe(verdict, step.place, _what(entry, step.label, step.reason))


def _what(entry: Entry, label: str | None, reason: str) -> str:
    if isinstance(entry, Table):
        return f"a cell of {entry.title}"
    if isinstance(entry, Erratum):
        return f"the correction at {entry.at}"
    parts = [
        f"equation ({label})" if label else "",
        reason,
        getattr(entry, "name", ""),
        getattr(entry, "at", ""),
    ]
    return ", ".join(filter(None, parts))


def _unchecked(report: Report) -> Iterator[RenderableType]:
    reasons = Counter(
        re.split("[:;(]", f.verdict.reason)[0].strip()
        for f in report.findings
        if f.verdict.status is Status.UNDECIDED
    )
    if reasons:
        rows = [
            (str(count).rjust(5), reason) for reason, count in reasons.most_common(_MOST_REASONS)
        ]
        rest = reasons.total() - sum(int(count) for count, _ in rows)
        yield Text("Not checked (--all lists each one)", "bold")
        yield _labelled([*rows, (str(rest).rjust(5), "other reasons" * bool(rest))], 0)
        yield ""


def report_parts(report: Report, everything: bool = False) -> Iterator[RenderableType]:
    """With `everything`, each step of a document is shown, and not only the faults."""
    for source, derivations in groupby(report.derivations, lambda derivation: derivation.source):
        yield from _source(source, list(derivations))
    shown = [fault for derivation in report.derivations for fault in faults(derivation)]
    for finding in report.findings:
        status = finding.verdict.status
        if everything or status is Status.REFUTED or (report.strict and status is Status.UNDECIDED):
            shown.append(describe(finding.verdict, finding.place, finding.what, finding.assumed))
    for part in shown:
        yield from (part, "")
    if not (everything or report.strict):
        yield from _unchecked(report)
    yield from (_text(f"Left out {each.file}: {each.reason}") for each in report.left_out)
    statuses = [status for derivation in report.derivations for status in _statuses(derivation)]
    statuses += [finding.verdict.status for finding in report.findings]
    errata = sum(
        isinstance(e, Erratum) and d.status(e).holds for d in report.derivations for e in d.entries
    )
    verdict = (
        Text("Failed", "bold red")
        if not report.passed
        else Text("No fault found" if report.documents else "Passed", "bold green")
    )
    yield Text.assemble(
        verdict,
        ": ",
        _tally(statuses),
        f"; {errata} {'erratum' if errata == 1 else 'errata'} confirmed" * bool(errata),
        ".",
    )
