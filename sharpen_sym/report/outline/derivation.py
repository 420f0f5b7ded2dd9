"""Turn a checked derivation into blocks.

`blocks` groups neighbouring entries of one kind and hands each group to a function of `entries`.
Between them go generated sentences, which state the conditions, matrix sizes, distributions and
notation that the reader needs.
"""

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
    join_words,
    merge_paragraphs,
)
from sharpen_sym.report.math import applications
from sharpen_sym.report.math.pieces import Precedence, fill_with_letters, name_latex, upright
from sharpen_sym.report.outline import certificates, conditions, verdicts
from sharpen_sym.report.outline.entries import (
    answer_blocks,
    erratum_card,
    fits_a_table,
    names_answer,
    number_blocks,
    step_blocks,
    table_block,
)
from sharpen_sym.report.outline.section import TypesetSection, formulas
from sharpen_sym.report.outline.verdicts import inline
from sharpen_sym.report.text import split_formulas
from sharpen_sym.report.wording import format_place
from sharpen_sym.results import report
from sharpen_sym.results.report import Entry
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedMatrix
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import has_own_law, random_variables

# Where SymPy's names for the parameters would not tell a reader what they are.
_PARAMETERS = {"Gamma": ("shape", "scale"), "Poisson": ("mean",), "Normal": ("mean", "sd")}


def _generated_sentences(section: TypesetSection, explained: set[str]) -> dict[int, list[Inline]]:
    """Return the generated sentences, by the position of the entry that they stand before."""
    entries, printer = section.entries, section.printer
    has_introduction = bool(entries) and isinstance(entries[0], report.Text)
    opening = _next_sentence_break(entries, 1 if has_introduction else 0)
    sentences: dict[int, list[Words]] = defaultdict(list)
    sentences[opening].append(
        conditions.words(section.throughout, printer, "Throughout, ", verbs=True)
    )
    sentences[opening].append(_matrix_sizes(section))
    for position, sentence in [
        *_distribution_sentences(section, opening),
        *_assumption_sentences(section, opening),
    ]:
        sentences[position].append(sentence)
    new_notation: dict[int, list[Words]] = defaultdict(list)
    for position, entry in enumerate(entries):
        new_notation[_next_sentence_break(entries, position + 1)] += _legend(
            section, entry, explained
        )
    for position, clauses in new_notation.items():
        sentences[position].insert(0, conditions.join_clauses(clauses, "Here "))
    return {
        position: join_words(([*sentence, "."] for sentence in group if sentence), " ")
        for position, group in sorted(sentences.items())
        if any(group)
    }


def _assumption_sentences(section: TypesetSection, opening: int) -> Iterator[tuple[int, Words]]:
    """Yield a position and a sentence wherever the assumptions on objects change."""
    assumed: tuple[str | sp.Basic, ...] = ()
    earliest = opening  # the first position that a sentence about the next step may take
    for position, entry in enumerate(section.entries):
        if isinstance(entry, report.Text) and position >= opening:
            earliest = position + 1 if entry.text.endswith(".") else position
        if isinstance(entry, report.Calculation | report.Answer):
            objects = conditions.declared_objects(entry)
            if objects != assumed:
                lead = "From here on, assume only that " if assumed else "Assume that "
                stated = conditions.words(
                    Domain(objects=objects), section.printer, lead, verbs=True
                )
                yield earliest, stated or ["From here on, that is not assumed"]
            assumed, earliest = objects, position + 1


def _next_sentence_break(entries: Sequence[report.Entry], position: int) -> int:
    """Return the first position from here on at which a new sentence interrupts no other."""
    for k in range(position, len(entries)):
        before = entries[k - 1] if k else report.Text(".")
        after_sentence = isinstance(before, report.Text) and before.text.endswith(".")
        entry = entries[k]
        starts_sentence = isinstance(entry, report.Text) and not entry.text[:1].islower()
        starts_sentence |= isinstance(entry, report.Erratum | report.Table | report.Figure)
        if after_sentence or (starts_sentence and not isinstance(before, report.Text)):
            return k
    return len(entries)


def _legend(section: TypesetSection, entry: report.Entry, explained: set[str]) -> Iterator[Words]:
    """Yield a clause for each notation in the entry that is not yet `explained`, and add it."""
    for formula in formulas(entry):
        for node in written.nodes(formula):
            notation = applications.customary_notation(section.printer, node)
            if notation and notation.template not in explained:
                explained.add(notation.template)
                clause = f"${notation.template}$ is the {notation.meaning}"
                yield split_formulas(fill_with_letters(clause, notation.letters.split()))


def _matrix_sizes(section: TypesetSection) -> list[Inline]:
    """Return the sentence that gives the size of each matrix."""
    printer = section.printer.in_script
    shapes: dict[sp.Basic, dict[str, None]] = {}
    for node in (node for formula in section.formulas for node in written.nodes(formula)):
        if isinstance(node, sp.MatrixSymbol) and not isinstance(node, FoldedMatrix):
            shapes.setdefault(node.shape, {})[printer.tex(node)] = None
    clauses: list[Words] = []
    for shape, names in shapes.items():
        size = r" \times ".join(printer.piece(n).at_least(Precedence.PRODUCT).tex for n in shape)
        verb = " are " if len(names) > 1 else " is "
        clauses.append([inline(", ".join(names)), verb, inline(size)])
    return conditions.join_clauses(clauses, "Here ")


def _random_variables(exprs: Sequence[sp.Basic]) -> list[sp.Basic]:
    return [*filter(has_own_law, random_variables(sp.Tuple(*exprs)))]


def _distribution_words(section: TypesetSection, variable: sp.Basic) -> Words:
    """Return "X ~ Name(...)" for a variable of `sympy.stats`, with its parameters named."""
    printer, distribution = section.printer.in_script, variable.pspace.distribution
    name = type(distribution).__name__.removesuffix("Distribution")
    pairs = zip(_PARAMETERS.get(name, distribution._argnames), distribution.args, strict=False)
    values = ", ".join(f"{name_latex(key)} = {printer.tex(value)}" for key, value in pairs)
    tex = rf"{upright(name)}({values})"
    if name == "Normal" and distribution.std.is_positive:
        tex = rf"\mathcal{{N}}({printer.comma_list([distribution.mean, distribution.std**2])})"
    return [inline(rf"{printer.tex(variable)} \sim {tex}")]


def _distribution_sentences(section: TypesetSection, opening: int) -> Iterator[tuple[int, Words]]:
    """Yield positions and sentences that give the distributions of the random variables.

    A name that has several distributions gets each where it comes into use.
    """
    variables = _random_variables(section.formulas)
    uses = Counter(variable.name for variable in variables)
    fixed = [
        _distribution_words(section, variable) for variable in variables if uses[variable.name] == 1
    ]
    yield opening, conditions.join_clauses(fixed, "Independently, " if len(fixed) > 1 else "Here ")
    current: dict[str, sp.Basic] = {}
    independence = [", independently of the other variables"] if len(uses) > 1 else []
    for position, entry in enumerate(section.entries):
        for variable in _random_variables(formulas(entry)):
            if uses[variable.name] > 1 and current.get(variable.name) != variable:
                current[variable.name] = variable
                yield (
                    position,
                    ["From here on, ", *_distribution_words(section, variable), *independence],
                )


_Layout = Callable[[TypesetSection, Sequence[Entry]], Iterator[Block]]


def blocks(
    section: TypesetSection, explained: set[str], certify: certificates.Certify | None
) -> list[Block]:
    """Return the body of the section. Its exports are shown only if `certify` is given.

    `explained` holds the notation that the reader has met, and gains this section's.
    """
    entries = section.entries
    sentences = _generated_sentences(section, explained)
    body: list[Block] = []
    for start, end in pairwise([*sorted({0, *sentences}), len(entries)]):
        if start in sentences:
            body.append(Paragraph(sentences[start], runs_on=True))
        for layout, run in groupby(
            range(start, end), lambda k: _choose_layout(section, entries, k)
        ):
            body += layout(section, [entries[k] for k in run])
    if certify and section.derivation.passed:
        offered = [e for e in section.derivation.entries if isinstance(e, report.ExportEntry)]
        public = [export for export in offered if not export.name.startswith("_")]
        body += certificates.export_cards(public, section.printer, section.room, certify)
    return merge_paragraphs(body)


def _choose_layout(section: TypesetSection, entries: Sequence[Entry], position: int) -> _Layout:
    """Return the function that lays out the entry at this position, with any like neighbours."""
    entry, around = entries[position], entries[max(position - 1, 0) : position + 2]
    tabled = [each for each in around if fits_a_table(section, each)]
    if entry in tabled and (len(tabled) > 1 or getattr(entry, "name", None)):
        return number_blocks
    if isinstance(entry, report.Answer) or (position and names_answer(around[0], entry)):
        return answer_blocks
    is_step = isinstance(entry, report.Calculation | report.Defined | report.PrintedNumber)
    return step_blocks if is_step else _separate_blocks


def _separate_blocks(section: TypesetSection, entries: Sequence[Entry]) -> Iterator[Block]:
    for entry in entries:
        if isinstance(entry, report.Text):
            yield Paragraph(section.words(entry.text))
        elif isinstance(entry, report.Figure):
            yield Picture(section.words(entry.caption), entry.draw)
        elif isinstance(entry, report.Table):
            yield table_block(section, entry)
        elif isinstance(entry, report.Erratum):
            yield erratum_card(section, entry)


def fault_cards(section: TypesetSection) -> Iterator[Card]:
    """Yield a card for each step that makes the derivation fail."""
    derivation, printer = section.derivation, section.printer
    misprints = {e.printed for e in derivation.entries if isinstance(e, report.Erratum)}
    for step in derivation.failed_steps:
        verdict = replace(derivation.verdicts[step], claim=step.claim.relation)
        title: list[Inline] = [Verbatim(format_place(step.place)), ", in ", section.link()]
        if step in misprints:
            title.append(", where it is given as an erratum")
        source = linecache.getline(step.place.file, step.place.line).strip()
        assumed = conditions.clauses_of(conditions.of_step(step), printer)
        shown = verdicts.card(verdict, printer, section.room, title, source, assumed)
        yield replace(shown, kind=Status.REFUTED) if verdict.status.holds else shown
