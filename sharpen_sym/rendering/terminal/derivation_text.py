"""Derivations on the terminal: a line for each, their tables and errata, and their faults."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from sharpen_sym.model.relations import Rounded
from sharpen_sym.model.report import CheckedDerivation, Entry, Erratum, Table
from sharpen_sym.model.verdict import Status
from sharpen_sym.rendering.terminal.verdict_text import STYLES, describe, formula, plain
from sharpen_sym.rendering.wording.numbers import only_as_rounded, recomputed


def _tally(statuses: Iterable[Status]) -> Text:
    counts = Counter(statuses)
    parts = [
        Text(f"{counts[s]} {s}", "" if s.holds else STYLES[s])
        for s in reversed(Status)
        if counts[s]
    ]
    return Text(", ").join(parts or [Text("no claims")])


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
        grid.add_column(plain(formula(heading)), justify="right", overflow="fold")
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
                    (value, "cyan" if verdict.status.holds else STYLES[verdict.status]),
                )
            )
        grid.add_row(plain(formula(heading)), *row)
    notes = [
        Text(f'* In these {marked} cells, "{table.bound}" holds only as rounded.', "dim")
    ] * bool(marked)
    title = Text.assemble(plain(table.title), (" (printed, then recomputed)", "dim"))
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
        subject = (erratum.name or formula(forms[0].lhs)) if shared else erratum.name
        witness = derivation.verdicts[erratum.printed].witness
        assert witness
        seen = (
            witness.left
            if isinstance(forms[0].rhs, Rounded) and not witness.point
            else str(witness)
        )
        place = Text("\n").join([plain(erratum.at, "bold"), *[plain(subject)] * bool(subject)])
        grid.add_row(
            place, *(plain(formula(form.rhs if shared else form)) for form in forms), plain(seen)
        )
    yield Padding(grid, (1, 0, 0, 2))


def of_source(source: str, derivations: Sequence[CheckedDerivation]) -> Iterator[RenderableType]:
    if source:
        yield plain(source, "bold")
    grid = Grid.grid(Column(overflow="fold"), Column(), padding=(0, 3))
    for derivation in derivations:
        mark = Text("✓ ", "green") if derivation.passed else Text("✗ ", "bold red")
        grid.add_row(mark + plain(derivation.title), _tally(derivation.statuses))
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
