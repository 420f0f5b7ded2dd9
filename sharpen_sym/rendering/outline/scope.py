"""Which conditions a derivation states once, and which belong beside a step."""

from collections.abc import Iterable

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.report import CheckedDerivation, Defined, Step
from sharpen_sym.rendering.blocks import Inline, InlineMath, Words, joined
from sharpen_sym.rendering.math.lines import unbroken
from sharpen_sym.rendering.math.printer import Printer


def _names(exprs: Iterable[sp.Basic]) -> set[str]:
    """Data counts by the names that conditions give it, `y_i` and `y[i]`."""
    found: set[str] = set()
    for expr in exprs:
        found |= written.names(expr)
        for data in expr.atoms(sp.IndexedBase):
            found |= {"i", f"{data.name}_i"}
    return found


def of_step(step: Step) -> Domain:
    return step.claim.domain.about(_names([step.claim.relation]))


def throughout(derivation: CheckedDerivation) -> Domain:
    """The declared conditions on the symbols in use, but for those that some step does without."""
    steps = [step for entry in derivation.entries for step in entry.steps]
    defined = [entry.definition.body for entry in derivation.entries if isinstance(entry, Defined)]
    used = {step: _names([step.claim.relation]) for step in steps}
    declared = derivation.domain.about(_names(defined).union(*used.values()))
    conditions = (
        c
        for c in declared.conditions
        if all(c in s.claim.domain.conditions for s in steps if written.names(c) <= used[s])
    )
    integers = (
        name
        for name in declared.integers
        if all(name in s.claim.domain.integers for s in steps if name in used[s])
    )
    return Domain(tuple(conditions), frozenset(integers))


def beyond(domain: Domain, known: Domain) -> Domain:
    conditions = (c for c in domain.conditions if c not in known.conditions)
    return Domain(tuple(conditions), domain.integers - known.integers)


def parts(domain: Domain, printer: Printer) -> list[Words]:
    inline = printer.in_script
    found: list[Words] = [
        [InlineMath(unbroken(tex))] for tex in inline.conditions(domain.conditions)
    ]
    if domain.integers:
        names = ", ".join(inline.tex(sp.Symbol(name)) for name in sorted(domain.integers))
        found.append(
            [
                InlineMath(unbroken(names)),
                " integers" if len(domain.integers) > 1 else " an integer",
            ]
        )
    return found


def words(domain: Domain, printer: Printer, lead: str = "") -> list[Inline]:
    listed = joined(parts(domain, printer), ", ")
    return [lead, *listed] if listed else []
