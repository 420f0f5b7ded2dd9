"""The sentences that tell a reader what a derivation assumes, and where each of them goes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import sympy as sp

from sharpen_sym.model import report
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.domain import Domain
from sharpen_sym.model.expressions.folded_matrix import FoldedMatrix
from sharpen_sym.model.expressions.moments import has_own_law, random_variables
from sharpen_sym.rendering.blocks import Inline, Words, joined
from sharpen_sym.rendering.math import applications
from sharpen_sym.rendering.math.names import name_latex, upright
from sharpen_sym.rendering.math.pieces import Grip, spelled_out
from sharpen_sym.rendering.outline import scope
from sharpen_sym.rendering.outline.notes.section import TypesetSection, formulas
from sharpen_sym.rendering.outline.verdicts import inline
from sharpen_sym.rendering.wording.dollars import with_formulas

# Where SymPy's names for the parameters would not tell a reader what they are.
_PARAMETERS = {"Gamma": ("shape", "scale"), "Poisson": ("mean",), "Normal": ("mean", "sd")}


def sentences(section: TypesetSection, explained: set[str]) -> dict[int, list[Inline]]:
    """By the position of the entry that they stand before.

    `explained` holds the notation that the reader has met, and gains this section's.
    """
    entries, printer = section.entries, section.printer
    said: dict[int, list[Words]] = defaultdict(list)
    opening = _pause(entries, int(bool(entries) and isinstance(entries[0], report.Text)))
    said[opening] += [scope.words(section.throughout, printer, "Throughout, ", verbs=True)]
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
            if (objects := scope.declared_objects(entry)) != assumed:
                lead = "From here on, assume only that " if assumed else "Assume that "
                stated = scope.words(Domain(objects=objects), printer, lead, verbs=True)
                said[since].append(stated or ["From here on, that is not assumed"])
            assumed, since = objects, position + 1
    for position, clauses in new_notation.items():
        said[position].insert(0, scope.listed(clauses, "Here "))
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
    return scope.listed(clauses, "Here ")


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
    yield opening, scope.listed(lasting, "Independently, " if lasting[1:] else "Here ")
    current: dict[str, sp.Basic] = {}
    apart = [", independently of the other variables"] * (len(uses) > 1)
    for position, entry in enumerate(section.entries):
        for variable in _variables(formulas(entry)):
            if uses[variable.name] > 1 and current.get(variable.name) != variable:
                current[variable.name] = variable
                yield position, ["From here on, ", *_law(section, variable), *apart]
