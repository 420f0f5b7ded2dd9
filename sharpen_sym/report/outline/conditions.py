"""Which conditions a derivation states once, and which belong beside a step."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from string import ascii_lowercase

import sympy as sp

from sharpen_sym.report.blocks import Inline, InlineMath, Words, joined, spelled
from sharpen_sym.report.math import ordering
from sharpen_sym.report.math.lines import unbroken
from sharpen_sym.report.math.printer import Printer
from sharpen_sym.results.report import (
    Answer,
    Calculation,
    CheckedDerivation,
    Defined,
    Entry,
    ExportEntry,
    Step,
)
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import FoldedCall
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import is_chance

_BEFORE_A_TRAIT = re.compile(r"^(\w+) (?=(full )|(?!is |has |are |and )[a-z]{2})")


@lru_cache(maxsize=1024)
def _unfolded(expr: sp.Basic) -> frozenset[sp.Basic]:
    """Its parts, and those of the definitions that it uses."""
    parts = frozenset(written.nodes(expr))
    bodies = {part.definition.body for part in parts if isinstance(part, FoldedCall)}
    return parts.union(*map(_unfolded, bodies))


def _names(exprs: Iterable[sp.Basic]) -> set[str]:
    """Data counts by the names that conditions may give it, such as `y_i` and `y[j]`."""
    found: set[str] = set()
    for expr in exprs:
        found |= written.names(expr)
        for data in (node for node in _unfolded(expr) if isinstance(node, sp.IndexedBase)):
            found |= {*"ijk", *(f"{data.name}_{index}" for index in ascii_lowercase)}
    return found


def of_step(step: Step) -> Domain:
    relation, domain = step.claim.relation, step.claim.domain
    if step.claim.objects:  # Its symbols are not SymPy's.
        return domain
    data = {node.name for node in _unfolded(relation) if isinstance(node, sp.IndexedBase)}
    elements = {name for name in domain.names if name.rpartition("_")[0] in data}
    domain = domain.about(_names([relation]) | elements)
    has_objects = any(isinstance(n, sp.MatrixExpr) or is_chance(n) for n in _unfolded(relation))
    return domain if has_objects else replace(domain, objects=())


def of_export(export: ExportEntry) -> Domain:
    """The conditions on its arguments alone, which are those that it is measured under."""
    names, domain = _names([export.expr, *export.args]), export.domain
    conditions = (c for c in domain.conditions if written.names(c) <= names)
    return Domain(tuple(conditions), domain.integers & names)


def throughout(derivation: CheckedDerivation) -> Domain:
    """The declared conditions on the symbols in use, but for those that some step does without."""
    steps = [step for entry in derivation.entries for step in entry.steps]
    defined = [entry.definition.body for entry in derivation.entries if isinstance(entry, Defined)]
    used = {step: _names([step.claim.relation]) for step in steps}
    declared = derivation.domain
    for chain in (entry for entry in derivation.entries if isinstance(entry, Calculation)):
        # A symbol may be declared anew later.
        declared &= beyond(chain.rows[0].claim.domain, chain.where)
    declared = declared.about(_names(defined).union(*used.values()))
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
    objects = tuple(each for each in domain.objects if each not in known.objects)
    return Domain(tuple(conditions), domain.integers - known.integers, objects=objects)


def declared_objects(entry: Entry) -> tuple[str | sp.Basic, ...]:
    """What is assumed of matrices and random variables, but for the entry's own conditions."""
    if isinstance(entry, Answer):
        return declared_objects(entry.grounds[-1])
    if not isinstance(entry, Calculation):
        return ()
    return beyond(entry.rows[0].claim.domain, entry.where).objects


def never_negative(domain: Domain) -> frozenset[str]:
    """The names with a lower bound of at least 0. Data go by the name without the index."""
    bounds = (c for c in domain.conditions if isinstance(c, sp.Gt | sp.Ge | sp.Lt | sp.Le))
    above = {c.gts for c in bounds if c.lts.is_Number and c.lts >= 0}
    names = {x.name for x in above if x.is_Symbol} | {x.base.name for x in above if x.is_Indexed}
    return frozenset(names | {name[:-2] for name in names if re.search("_[ijk]$", name)})


def parts(domain: Domain, printer: Printer, verbs: bool = False) -> list[Words]:
    """Symbols with the same one bound share it, as in a, b > 0."""
    inline = printer.in_script
    shared: dict[object, list[list[sp.Basic]]] = {}
    integers = set(domain.integers)
    for position, chain in enumerate(ordering.linked(domain.conditions)):
        left, right = chain[0].args if isinstance(chain[0], sp.Gt | sp.Ge) else (sp.true, sp.true)
        is_bound = not chain[1:] and right.is_Number and (left.is_Symbol or left.is_Indexed)
        kind: object = (chain[0].func, right, str(left) in integers) if is_bound else position
        shared.setdefault(kind, []).append(chain)
    found: list[Words] = []
    for kind, (*others, last) in shared.items():
        listed = [inline.tex(chain[0].lhs) for chain in others] + inline.conditions(last)
        whole = {str(c[0].lhs) for c in [*others, last]} if isinstance(kind, tuple) else set()
        found.append(
            [InlineMath(unbroken(", ".join(listed))), _are_integers(whole & integers, verbs)]
        )
        integers -= whole
    if names := ", ".join(inline.tex(sp.Symbol(name)) for name in sorted(integers)):
        found.append([InlineMath(unbroken(names)), _are_integers(integers, verbs)])
    return found + [_of_objects(each, inline, verbs) for each in domain.objects]


def _of_objects(assumption: str | sp.Basic, printer: Printer, verbs: bool) -> Words:
    """Such as "S positive definite", with its names typeset."""
    if not isinstance(assumption, str):
        return [InlineMath(unbroken(printer.tex(assumption)))]
    clause = _BEFORE_A_TRAIT.sub(lambda m: m[1] + (" has " if m[2] else " is "), assumption)
    pieces = re.split(r"(\w+)", clause if verbs else re.sub(r"^(\w+) is ", r"\1 ", assumption))
    return [InlineMath(printer.name(w).tex) if w in printer.names - {"a"} else w for w in pieces]


def _are_integers(names: set[str], verbs: bool) -> str:
    kinds = ("", " is an integer", " are integers") if verbs else ("", " an integer", " integers")
    return kinds[min(len(names), 2)]


def words(domain: Domain, printer: Printer, lead: str = "", verbs: bool = False) -> list[Inline]:
    return listed(parts(domain, printer, verbs), lead)


def listed(clauses: Sequence[Words], lead: str) -> list[Inline]:
    if not clauses:
        return []
    if clauses[2:] and any("," in spelled(clause) for clause in clauses):
        return [lead, *joined([*clauses[:-1], ["and ", *clauses[-1]]], "; ")]
    last = ", and " if any(" and " in spelled(clause) for clause in clauses) else " and "
    return [lead, *joined([joined(clauses[:-1], ", "), clauses[-1]], last)]
