"""Candidates for solutions and optima, in closed form or else as a `Root`. They run in a worker."""

from dataclasses import replace
from itertools import chain, filterfalse

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.catalog.functions import NOT_SYMPYS
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.proof.known_bounds import sign_of, without_cases
from sharpen_sym.checking.proof.symbolic import roots
from sharpen_sym.derivation.computing import Circumstances, closed_form, derivatives_done
from sharpen_sym.derivation.tidying import tidy
from sharpen_sym.errors import InputError
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import as_text

_GLANCE_SECONDS = 0.5  # for a counterexample to the candidate that the checker will judge in full


def solution(gap: sp.Expr, setting: Circumstances, x: sp.Symbol) -> sp.Expr:
    """The one zero that lies in the domain of x."""
    gap, domain = derivatives_done(gap, setting.domain), setting.domain
    if not (found := _zeros(gap, x, setting)):
        return _root(gap, x, setting, "solution")
    rest = domain.without(x.name)
    solving = [
        r
        for r in found
        if _holds([sp.Eq(written.substitute(gap, {x: r}), 0, evaluate=False)], rest)
    ]
    if len(inside := _possible(solving, x, domain)) > 1:
        listed = ", ".join(map(as_text, inside))
        raise InputError(
            f"SymPy found several solutions; choose one with where= (its candidates: {listed})"
        )
    if not inside:
        raise _none_possible("solution", solving or found, x, domain)
    return inside[0]


def optimum(
    expr: sp.Expr,
    setting: Circumstances,
    x: sp.Symbol,
    relation: type[Relational],
    local: bool,
    is_last: bool,
) -> sp.Expr:
    """The stationary point or end at which `relation(expr, expr there)` passes its tests."""
    domain = setting.domain
    slope = derivatives_done(sp.Derivative(expr, x), domain)
    stationary = _zeros(slope, x, setting)
    ends = [side for c in domain.conditions if x in c.args for side in c.args if side != x]
    candidates = _possible([*dict.fromkeys(stationary + ([] if local else ends))], x, domain)

    def test(value: sp.Expr) -> sp.Basic:
        there = written.substitute(sp.Derivative(expr, x, 2) if local else expr, {x: value})
        return written.build(relation, [there, sp.S.Zero] if local else [expr, there])

    def is_best(value: sp.Expr) -> bool:
        return _holds([test(value)], domain)

    def fails(value: sp.Expr) -> bool:
        if local and not is_last:  # The curvature matters only where the other variables end up.
            return False
        claim = Claim(test(value), replace(domain, where_defined=expr.has(Root)))
        return judge(claim, seconds=_GLANCE_SECONDS).status is Status.REFUTED

    if not stationary and not any(map(is_best, candidates)):
        return _root(slope, x, setting, "stationary point")
    if not candidates:
        raise _none_possible("stationary point", stationary, x, domain)
    for value in chain(filter(is_best, candidates[1:]), filterfalse(fails, candidates[:1])):
        return value
    kind = "local " * local + ("maximum" if relation is sp.Le else "minimum")
    raise _needing_a_condition("stationary point", stationary, x, domain) or InputError(
        f"SymPy found no {kind} over {x} that holds on the whole domain "
        f"(its candidates: {', '.join(map(as_text, candidates))})"
    )


def _zeros(expr: sp.Expr, x: sp.Symbol, setting: Circumstances) -> list[sp.Expr]:
    data = setting.in_statistics(expr, x.name) if expr.has(sp.Indexed, Root) else None
    if data and data.hides(x.name):
        return []
    expr, domain = (data.expr, data.domain) if data else (expr, setting.domain)
    # SymPy cannot invert a function of ours, and takes long to find that out.
    if any(x.name in written.names(call) for call in expr.atoms(*NOT_SYMPYS)):
        return []
    found = (tidy(root, domain) for root in roots(without_cases(expr, domain), x, domain))
    return list(dict.fromkeys(map(data.restored, found) if data else found))


def _root(expr: sp.Expr, x: sp.Symbol, setting: Circumstances, sought: str) -> Root:
    domain = setting.domain
    if x.name not in written.names(expr) or sign_of(expr, domain) in (sp.Gt, sp.Lt):
        raise _none_possible(sought, [], x, domain)
    lower, upper = [], []
    for condition in domain.conditions:
        if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
            lower += [condition.lts] * (condition.gts == x)
            upper += [condition.gts] * (condition.lts == x)
    if expr.has(sp.Indexed, Root):
        expr = closed_form(expr, setting)
        factors = (f for f in sp.Mul.make_args(expr) if sign_of(f, domain) not in (sp.Gt, sp.Lt))
        expr = sp.Mul(*factors).as_independent(x, as_Add=False)[1]
    return Root(expr, (x, sp.Max(-sp.oo, *lower), sp.Min(sp.oo, *upper)))


def membership(x: sp.Symbol, value: sp.Expr, domain: Domain) -> list[sp.Basic]:
    """What must hold for `value` to be a possible value of x."""
    return [
        written.substitute(c, {x: value}) for c in domain.conditions if x.name in written.names(c)
    ]


def _possible(values: list[sp.Expr], x: sp.Symbol, domain: Domain) -> list[sp.Expr]:
    return [v for v in values if _holds(membership(x, v, domain), domain.without(x.name))]


def _needing_a_condition(
    sought: str, found: list[sp.Expr], x: sp.Symbol, domain: Domain
) -> InputError | None:
    rest = domain.without(x.name)
    asked = (c for value in found for c in membership(x, value, domain) if c.is_Relational)
    needs = (c for c in asked if not _holds([c], rest))
    if need := next((as_text(c) for c in needs if not _holds([c.negated], rest)), None):
        advice = "assume that with where="
        return InputError(f"the {sought} lies in the domain of {x} only if {need}; {advice}")
    return None


def _none_possible(sought: str, found: list[sp.Expr], x: sp.Symbol, domain: Domain) -> InputError:
    listed = ", ".join(map(as_text, found)) or "none"
    return _needing_a_condition(sought, found, x, domain) or InputError(
        f"SymPy found no {sought} in the domain of {x} (its candidates: {listed})"
    )


def _holds(relations: list[sp.Basic], domain: Domain) -> bool:
    return all(judge(Claim(relation, domain), seconds=5).status.holds for relation in relations)
