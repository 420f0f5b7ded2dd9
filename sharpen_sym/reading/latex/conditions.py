r"""Conditions such as `a, b > 0` and `n \in \mathbb{N}`, and the cases that they select."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.relations import RELATIONS
from sharpen_sym.reading.latex.names import read_name
from sharpen_sym.reading.latex.tokens import Kind

if TYPE_CHECKING:
    from sharpen_sym.reading.latex.parser import Parser

_ORDER_SIGNS = ("=", "≠", "<", "≤", ">", "≥")
# The least member, whether it is left out, and whether the members are integers.
_SETS = {
    "R_bb": (-sp.oo, True, False),
    "R_bb_plus": (sp.S.Zero, True, False),
    "R_bb_>_0": (sp.S.Zero, True, False),
    "Z_bb": (-sp.oo, True, True),
    "Z_bb_plus": (sp.S.One, False, True),
    "N_bb": (sp.S.One, False, True),
    "N_bb_plus": (sp.S.One, False, True),
    "N_bb_0": (sp.S.Zero, False, True),
}


def all_of(conditions: list[sp.Basic]) -> sp.Basic:
    return sp.And(*conditions, evaluate=False) if conditions[1:] else (*conditions, sp.true)[0]


def _compare(sign: str, left: sp.Expr, right: sp.Expr) -> list[sp.Basic]:
    infinite = {left, right} & {sp.oo, -sp.oo}
    return [] if infinite else [written.build(RELATIONS[sign], [left, right])]


def read_condition(p: Parser) -> Domain:
    """One condition, on one subject or on several."""
    subjects = p.separated(p.expression)
    if p.accept("∈"):
        return _membership(p, subjects)
    if p.at("=") and any(token.text == "…" for token in p.tokens[p.position : p.position + 12]):
        p.take()
        return _listed(p, subjects)
    found: list[sp.Basic] = []
    while p.next.text in _ORDER_SIGNS:
        sign, right = p.take().text, p.expression()
        found += [part for left in subjects for part in _compare(sign, left, right)]
        subjects = [right]
    return Domain(tuple(found)) if found else p.unexpected()


def _membership(p: Parser, subjects: list[sp.Expr]) -> Domain:
    if p.accept(r"\{"):
        listed = _listed(p, subjects)
        p.expect(r"\}")
        return listed
    if p.next.text in ("(", "["):
        opener, low = p.take().text, p.expression()
        p.expect(",")
        high, closer = p.expression(), p.take().text
        return _between(subjects, low, high, opener == "(", closer == ")")
    start, name = p.next, read_name(p, powers=False).text.replace(">0", ">_0")
    if name not in _SETS:
        p.fail("cannot read this set", start)
    low, strict, whole = _SETS[name]
    return _between(subjects, low, sp.oo, strict, True) & _integers(subjects if whole else [])


def _between(subjects: list[sp.Expr], low: sp.Expr, high: sp.Expr, *open_ends: bool) -> Domain:
    above, below = (">" if open_ends[0] else "≥"), ("<" if open_ends[1] else "≤")
    found = [c for x in subjects for c in (*_compare(above, x, low), *_compare(below, x, high))]
    return Domain(tuple(found))


def _integers(subjects: list[sp.Expr]) -> Domain:
    return Domain(integers=frozenset(subject.name for subject in subjects if subject.is_Symbol))


def _listed(p: Parser, subjects: list[sp.Expr]) -> Domain:
    r"""Consecutive integers, as in `0, 1, \ldots, n`."""
    start = p.next
    items = p.separated(lambda: None if p.accept("…") else p.expression())
    shown: list[Any] = items[: items.index(None)] if None in items else items
    steps = {written.evaluated(item - shown[0]) - k for k, item in enumerate(shown)}
    if steps != {0} or not (shown[0].is_Integer or None in items):
        p.fail("a list is read only if it counts in steps of one", start)
    high = sp.oo if items[-1] is None else items[-1]
    return _between(subjects, shown[0], high, False, False) & _integers(subjects)


def read_cases(p: Parser) -> sp.Expr:
    p.take()
    cases = []
    while not p.accept(r"\end"):
        value = p.expression()
        p.accept(",", ";")
        p.expect("&")
        cases.append((value, _case_condition(p)))
        p.accept(",", ".", ";")
        if not p.at(r"\end"):
            p.expect("\\\\")
    return sp.Piecewise(*cases, evaluate=False) if cases else p.fail("there are no cases")


def _case_condition(p: Parser) -> sp.Basic:
    p.accept(",")
    if p.next.kind is Kind.PROSE and p.next.text.startswith(("otherwise", "else", "o.w")):
        p.take()
        return sp.true
    p.accept("if", "for", "when")
    options: list[list[sp.Basic]] = [[]]
    while True:
        domain = read_condition(p)
        wholes = [sp.Symbol(name) for name in sorted(domain.integers)]
        options[-1] += domain.conditions
        options[-1] += [sp.Eq(x, written.build(sp.floor, [x]), evaluate=False) for x in wholes]
        if p.accept("or", r"\lor", r"\vee"):
            options.append([])
        elif p.peek(1).text in ("\\\\", r"\end") or not p.accept("and", ",", r"\land", r"\wedge"):
            parts = [all_of(option) for option in options]
            return sp.Or(*parts, evaluate=False) if parts[1:] else parts[0]
