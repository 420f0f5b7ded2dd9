"""A checked derivation as blocks: its text, steps, tables, errata, figures and exports."""

import linecache
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import sympy as sp

from sharpen_sym.report.blocks import (
    Block,
    Card,
    Inline,
    Paragraph,
    Picture,
    Verbatim,
    Words,
    joined,
    run_together,
)
from sharpen_sym.report.inline_math import with_formulas
from sharpen_sym.report.math import applications
from sharpen_sym.report.math.names import name_latex, upright
from sharpen_sym.report.math.pieces import Grip, spelled_out
from sharpen_sym.report.outline import (
    certificates,
    conditions,
    solutions,
    source_numbers,
    steps,
    verdicts,
)
from sharpen_sym.report.outline.section import TypesetSection, formulas
from sharpen_sym.report.outline.verdicts import inline
from sharpen_sym.report.wording import where
from sharpen_sym.results import report
from sharpen_sym.results.report import Entry
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedMatrix
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import has_own_law, random_variables

# Where SymPy's names for the parameters would not tell a reader what they are.
_PARAMETERS = {"Gamma": ("shape", "scale"), "Poisson": ("mean",), "Normal": ("mean", "sd")}


def sentences(section: TypesetSection, explained: set[str]) -> dict[int, list[Inline]]:
    """By the position of the entry that they stand before.

    `explained` holds the notation that the reader has met, and gains this section's.
    """
    entries, printer = section.entries, section.printer
    said: dict[int, list[Words]] = defaultdict(list)
    opening = _pause(entries, int(bool(entries) and isinstance(entries[0], report.Text)))
    said[opening] += [conditions.words(section.throughout, printer, "Throughout, ", verbs=True)]
    said[opening] += [_sizes(section)]
    for position, law in _laws(section, opening):
        said[position].append(law)
    new_notation: dict[int, list[Words]] = defaultdict(list)
    assumed: tuple[str | sp.Basic, ...] = ()
    since = opening  # the earliest place for a sentence about the next step
    for position, entry in enumerate(entries):
        new_notation[_pause(entries, position + 1)] += _legend(section, entry, explained)
        if isinstance(entry, report.Text) and position >= opening:
            since = position + entry.text.endswith(".")
        if isinstance(entry, report.Calculation | report.Answer):
            if (objects := conditions.declared_objects(entry)) != assumed:
                lead = "From here on, assume only that " if assumed else "Assume that "
                stated = conditions.words(Domain(objects=objects), printer, lead, verbs=True)
                said[since].append(stated or ["From here on, that is not assumed"])
            assumed, since = objects, position + 1
    for position, clauses in new_notation.items():
        said[position].insert(0, conditions.listed(clauses, "Here "))
    return {k: joined(([*s, "."] for s in said[k] if s), " ") for k in sorted(said) if any(said[k])}


def _pause(entries: Sequence[report.Entry], position: int) -> int:
    """The first place from here on where a sentence interrupts no other."""
    for k in range(position, len(entries)):
        before = entries[k - 1] if k else report.Text(".")
        after_words = isinstance(before, report.Text) and before.text.endswith(".")
        entry = entries[k]
        starts = isinstance(entry, report.Text) and not entry.text[:1].islower()
        starts |= isinstance(entry, report.Erratum | report.Table | report.Figure)
        if after_words or (starts and not isinstance(before, report.Text)):
            return k
    return len(entries)


def _legend(section: TypesetSection, entry: report.Entry, explained: set[str]) -> Iterator[Words]:
    for node in (node for formula in formulas(entry) for node in written.nodes(formula)):
        if (
            custom := applications.custom(section.printer, node)
        ) and custom.template not in explained:
            explained.add(custom.template)
            clause = f"${custom.template}$ is the {custom.meaning}"
            yield with_formulas(spelled_out(clause, custom.letters.split()))


def _sizes(section: TypesetSection) -> list[Inline]:
    printer = section.printer.in_script
    shapes: dict[sp.Basic, dict[str, None]] = {}
    for node in (node for formula in section.formulas for node in written.nodes(formula)):
        if isinstance(node, sp.MatrixSymbol) and not isinstance(node, FoldedMatrix):
            shapes.setdefault(node.shape, {})[printer.tex(node)] = None
    clauses: list[Words] = [
        [inline(", ".join(names)), " are " if len(names) > 1 else " is ", inline(size)]
        for shape, names in shapes.items()
        for size in [r" \times ".join(printer.piece(n).at_least(Grip.PRODUCT).tex for n in shape)]
    ]
    return conditions.listed(clauses, "Here ")


def _variables(exprs: Sequence[sp.Basic]) -> list[sp.Basic]:
    return [*filter(has_own_law, random_variables(sp.Tuple(*exprs)))]


def _law(section: TypesetSection, variable: sp.Basic) -> Words:
    """Of a variable of `sympy.stats`, by the names that it gives to the parameters."""
    printer, law = section.printer.in_script, variable.pspace.distribution
    name = type(law).__name__.removesuffix("Distribution")
    pairs = zip(_PARAMETERS.get(name, law._argnames), law.args, strict=False)
    values = ", ".join(f"{name_latex(key)} = {printer.tex(value)}" for key, value in pairs)
    tex = rf"{upright(name)}({values})"
    if name == "Normal" and law.std.is_positive:
        tex = rf"\mathcal{{N}}({printer.listed([law.mean, law.std**2])})"
    return [inline(rf"{printer.tex(variable)} \sim {tex}")]


def _laws(section: TypesetSection, opening: int) -> Iterator[tuple[int, Words]]:
    """With their places. A name that has several laws gets each where it comes into use."""
    variables = _variables(section.formulas)
    uses = Counter(variable.name for variable in variables)
    lasting = [_law(section, variable) for variable in variables if uses[variable.name] == 1]
    yield opening, conditions.listed(lasting, "Independently, " if lasting[1:] else "Here ")
    current: dict[str, sp.Basic] = {}
    apart = [", independently of the other variables"] * (len(uses) > 1)
    for position, entry in enumerate(section.entries):
        for variable in _variables(formulas(entry)):
            if uses[variable.name] > 1 and current.get(variable.name) != variable:
                current[variable.name] = variable
                yield position, ["From here on, ", *_law(section, variable), *apart]


_Layout = Callable[[TypesetSection, Sequence[Entry]], Iterator[Block]]


def blocks(
    section: TypesetSection, explained: set[str], certify: certificates.Certify | None
) -> list[Block]:
    """`explained` holds the notation that the reader has met, and gains this section's."""
    entries, said = section.entries, sentences(section, explained)
    found: list[Block] = []
    for start, end in pairwise([*sorted({0, *said}), len(entries)]):
        found += [Paragraph(said[start], runs_on=True)] if start in said else []
        for layout, run in groupby(range(start, end), lambda k: _layout(section, entries, k)):
            found += layout(section, [entries[k] for k in run])
    if certify and section.derivation.passed:
        offered = [e for e in section.derivation.entries if isinstance(e, report.ExportEntry)]
        public = [export for export in offered if not export.name.startswith("_")]
        found += certificates.exports(public, section.printer, section.room, certify)
    return run_together(found)


def _layout(section: TypesetSection, entries: Sequence[Entry], position: int) -> _Layout:
    entry, around = entries[position], entries[max(position - 1, 0) : position + 2]
    tabled = [each for each in around if source_numbers.fits_a_table(section, each)]
    if entry in tabled and (tabled[1:] or getattr(entry, "name", None)):
        return source_numbers.numbers
    if isinstance(entry, report.Answer) or (position and solutions.is_named_by(around[0], entry)):
        return solutions.blocks
    is_step = isinstance(entry, report.Calculation | report.Defined | report.PrintedNumber)
    return steps.blocks if is_step else _each


def _each(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    for entry in entries:
        if isinstance(entry, report.Text):
            yield Paragraph(section.words(entry.text))
        elif isinstance(entry, report.Figure):
            yield Picture(section.words(entry.caption), entry.draw)
        elif isinstance(entry, report.Table):
            yield source_numbers.table(section, entry)
        elif isinstance(entry, report.Erratum):
            yield source_numbers.erratum(section, entry)


def fault_cards(section: TypesetSection) -> Iterator[Card]:
    derivation, printer = section.derivation, section.printer
    misprints = {e.printed for e in derivation.entries if isinstance(e, report.Erratum)}
    for step in derivation.failed_steps:
        verdict = replace(derivation.verdicts[step], claim=step.claim.relation)
        title: list[Inline] = [Verbatim(where(step.place)), ", in ", section.link()]
        if step in misprints:
            title.append(", where it is given as an erratum")
        source = linecache.getline(step.place.file, step.place.line).strip()
        assumed = conditions.parts(conditions.of_step(step), printer)
        shown = verdicts.card(verdict, printer, section.room, title, source, assumed)
        yield replace(shown, kind=Status.REFUTED) if verdict.status.holds else shown
