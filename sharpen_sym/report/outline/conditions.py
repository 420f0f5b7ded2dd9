"""Decide which conditions a derivation states once and which go beside a step, and word them.

A `Domain` has `conditions` such as x > 0, the names of `integers`, and `objects`: what is assumed
of matrices and random variables, such as "S positive definite". `common_conditions` gives what is
stated once. A step shows the `difference` between `of_step` and what the reader has been told.
`words` puts a domain in prose, such as "a, b > 0 and n an integer".
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from string import ascii_lowercase

import sympy as sp

from sharpen_sym.report.blocks import Inline, InlineMath, Words, join_words, plain_text
from sharpen_sym.report.math import ordering
from sharpen_sym.report.math.lines import strip_breaks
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
from sharpen_sym.symbolic.moments import is_moment_or_probability

# A name that no verb follows, as in "S symmetric" or "X full rank".
_NAME_WITHOUT_VERB = re.compile(r"^(\w+) (?=(full )|(?!is |has |are |and )[a-z]{2})")


@lru_cache(maxsize=1024)
def _all_nodes(expr: sp.Basic) -> frozenset[sp.Basic]:
    """Return the nodes of an expression, and those of the definitions that it uses."""
    parts = frozenset(written.nodes(expr))
    bodies = {part.definition.body for part in parts if isinstance(part, FoldedCall)}
    return parts.union(*map(_all_nodes, bodies))


def _names(exprs: Iterable[sp.Basic]) -> set[str]:
    """Return the names in use. Data adds those that conditions may give it, as `y_i` or `y[j]`."""
    found: set[str] = set()
    for expr in exprs:
        found |= written.names(expr)
        for data in (node for node in _all_nodes(expr) if isinstance(node, sp.IndexedBase)):
            found |= {*"ijk", *(f"{data.name}_{index}" for index in ascii_lowercase)}
    return found


def of_step(step: Step) -> Domain:
    """Return the part of a step's domain that concerns the symbols in the step."""
    relation, domain = step.claim.relation, step.claim.domain
    if step.claim.objects:  # Its symbols are not SymPy's.
        return domain
    data = {node.name for node in _all_nodes(relation) if isinstance(node, sp.IndexedBase)}
    elements = {name for name in domain.names if name.rpartition("_")[0] in data}
    domain = domain.about(_names([relation]) | elements)
    has_objects = any(
        isinstance(n, sp.MatrixExpr) or is_moment_or_probability(n) for n in _all_nodes(relation)
    )
    return domain if has_objects else replace(domain, objects=())


def of_export(export: ExportEntry) -> Domain:
    """Return the conditions on an export's arguments alone, under which it is measured."""
    names, domain = _names([export.expr, *export.args]), export.domain
    conditions = (c for c in domain.conditions if written.names(c) <= names)
    return Domain(tuple(conditions), domain.integers & names)


def common_conditions(derivation: CheckedDerivation) -> Domain:
    """Return the declared conditions on the symbols in use, except any that a step drops."""
    steps = [step for entry in derivation.entries for step in entry.steps]
    defined = [entry.definition.body for entry in derivation.entries if isinstance(entry, Defined)]
    used = {step: _names([step.claim.relation]) for step in steps}
    declared = derivation.domain
    for chain in (entry for entry in derivation.entries if isinstance(entry, Calculation)):
        # A symbol may be declared anew later.
        declared &= difference(chain.rows[0].claim.domain, chain.where)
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


def difference(domain: Domain, known: Domain) -> Domain:
    """Return the conditions of `domain` that are not in `known`."""
    conditions = (c for c in domain.conditions if c not in known.conditions)
    objects = tuple(each for each in domain.objects if each not in known.objects)
    return Domain(tuple(conditions), domain.integers - known.integers, objects=objects)


def declared_objects(entry: Entry) -> tuple[str | sp.Basic, ...]:
    """Return what is declared of matrices and random variables, without the entry's `where`."""
    if isinstance(entry, Answer):
        return declared_objects(entry.grounds[-1])
    if not isinstance(entry, Calculation):
        return ()
    return difference(entry.rows[0].claim.domain, entry.where).objects


def never_negative(domain: Domain) -> frozenset[str]:
    """Return the names with a lower bound of at least 0. Data is named without its index."""
    bounds = (c for c in domain.conditions if isinstance(c, sp.Gt | sp.Ge | sp.Lt | sp.Le))
    above = {c.gts for c in bounds if c.lts.is_Number and c.lts >= 0}
    names = {x.name for x in above if x.is_Symbol} | {x.base.name for x in above if x.is_Indexed}
    # y_i > 0 counts for y too.
    return frozenset(names | {name[:-2] for name in names if re.search("_[ijk]$", name)})


def clauses_of(domain: Domain, printer: Printer, verbs: bool = False) -> list[Words]:
    """Return a clause for each condition. Symbols with the same bound share one, as in a, b > 0.

    With `verbs`, a clause reads "n is an integer" and not "n an integer".
    """
    inline = printer.in_script
    integers = set(domain.integers)  # those that no clause has mentioned yet
    groups: dict[object, list[list[sp.Basic]]] = {}
    for position, chain in enumerate(ordering.link_bounds(domain.conditions)):
        key: object = position
        if _is_lower_bound(chain):
            (bound,) = chain
            key = (bound.func, bound.rhs, str(bound.lhs) in integers)
        groups.setdefault(key, []).append(chain)
    clauses: list[Words] = []
    for *others, last in groups.values():
        formulas = [inline.tex(chain[0].lhs) for chain in others] + inline.conditions(last)
        bounded = {str(chain[0].lhs) for chain in [*others, last] if _is_lower_bound(chain)}
        formula = InlineMath(strip_breaks(", ".join(formulas)))
        clauses.append([formula, _are_integers(bounded & integers, verbs)])
        integers -= bounded
    if names := ", ".join(inline.tex(sp.Symbol(name)) for name in sorted(integers)):
        clauses.append([InlineMath(strip_breaks(names)), _are_integers(integers, verbs)])
    return clauses + [_object_clause(each, inline, verbs) for each in domain.objects]


def _is_lower_bound(chain: Sequence[sp.Basic]) -> bool:
    """Whether the chain is one condition such as x > 0."""
    if len(chain) > 1 or not isinstance(bound := chain[0], sp.Gt | sp.Ge):
        return False
    return bool(bound.rhs.is_Number and (bound.lhs.is_Symbol or bound.lhs.is_Indexed))


def _object_clause(assumption: str | sp.Basic, printer: Printer, verbs: bool) -> Words:
    """Return an assumption such as "S positive definite", with its names typeset."""
    if not isinstance(assumption, str):
        return [InlineMath(strip_breaks(printer.tex(assumption)))]
    if verbs:
        clause = _NAME_WITHOUT_VERB.sub(lambda m: m[1] + (" has " if m[2] else " is "), assumption)
    else:
        clause = re.sub(r"^(\w+) is ", r"\1 ", assumption)
    pieces = re.split(r"(\w+)", clause)
    return [InlineMath(printer.name(w).tex) if w in printer.names - {"a"} else w for w in pieces]


def _are_integers(names: set[str], verbs: bool) -> str:
    if not names:
        return ""
    if len(names) == 1:
        return " is an integer" if verbs else " an integer"
    return " are integers" if verbs else " integers"


def words(domain: Domain, printer: Printer, lead: str = "", verbs: bool = False) -> list[Inline]:
    """Return the domain as a list in words, after `lead`, or nothing if it has no conditions."""
    return join_clauses(clauses_of(domain, printer, verbs), lead)


def join_clauses(clauses: Sequence[Words], lead: str) -> list[Inline]:
    """Join clauses as "a, b and c" after `lead`, with semicolons if they hold commas."""
    if not clauses:
        return []
    if len(clauses) > 2 and any("," in plain_text(clause) for clause in clauses):
        return [lead, *join_words([*clauses[:-1], ["and ", *clauses[-1]]], "; ")]
    last = ", and " if any(" and " in plain_text(clause) for clause in clauses) else " and "
    return [lead, *join_words([join_words(clauses[:-1], ", "), clauses[-1]], last)]
