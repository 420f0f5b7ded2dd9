"""Candidates for solutions and optima, in closed form or else as a `Root`. They run in a worker.

SymPy proposes *candidates*, and `judge` tests each on the *domain*, which is the set of conditions
on the variables. For x² - 4 = 0 with x > 0, the candidates are -2 and 2, and only 2 is kept.
Where SymPy finds no closed form, the result is a `Root`: the one x between two ends at which an
expression changes sign. A `Context` holds the domain and the author's named statistics of the data.
"""

from dataclasses import replace

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.catalog.functions import NOT_SYMPYS
from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.proof.known_bounds import sign_of, without_cases
from sharpen_sym.checking.proof.symbolic import roots
from sharpen_sym.derivation.computing import (
    Context,
    closed_form,
    evaluate_derivatives,
    shortest_form,
)
from sharpen_sym.errors import InputError
from sharpen_sym.results.claim import Claim
from sharpen_sym.results.verdict import Status
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root
from sharpen_sym.symbolic.printing import as_text

_QUICK_CHECK_SECONDS = 0.5  # to look for a counterexample to a candidate
_CHECK_SECONDS = 5


def optimum_name(relation: type) -> str:
    """Name the optimum to which an expression has this relation, ≤ or ≥."""
    return "maximum" if relation is sp.Le else "minimum"


def solution(gap: sp.Expr, context: Context, x: sp.Symbol) -> sp.Expr:
    """Return the one zero of `gap`, the difference of an equation's sides, in the domain of x."""
    gap, domain = evaluate_derivatives(gap, context.domain), context.domain
    if not (found := _zeros(gap, x, context)):
        return _root(gap, x, context, "solution")
    rest = domain.without(x.name)
    confirmed = [
        root
        for root in found
        if _holds([sp.Eq(written.substitute(gap, {x: root}), 0, evaluate=False)], rest)
    ]
    if len(inside := _in_domain(confirmed, x, domain)) > 1:
        listed = ", ".join(map(as_text, inside))
        raise InputError(
            f"SymPy found several solutions; choose one with where= (its candidates: {listed})"
        )
    if not inside:
        raise _not_found_error("solution", confirmed or found, x, domain)
    return inside[0]


def optimum(
    expr: sp.Expr,
    context: Context,
    x: sp.Symbol,
    relation: type[Relational],
    local: bool,
    is_last: bool,
) -> sp.Expr:
    """Return the stationary point or end at which `relation(expr, expr there)` holds.

    A `local` optimum is tested by its second derivative. `is_last` says that no other variable
    remains to be optimised.
    """
    domain = context.domain
    derivative = evaluate_derivatives(sp.Derivative(expr, x), domain)
    stationary = _zeros(derivative, x, context)
    # The bounds on x, such as 0 and 1 for 0 <= x <= 1.
    ends = [side for c in domain.conditions if x in c.args for side in c.args if side != x]
    candidates = _in_domain([*dict.fromkeys(stationary + ([] if local else ends))], x, domain)

    # For a maximum of f: f''(value) <= 0 if it is local, and otherwise f(x) <= f(value).
    def condition(value: sp.Expr) -> sp.Basic:
        there = written.substitute(sp.Derivative(expr, x, 2) if local else expr, {x: value})
        return written.build(relation, [there, sp.S.Zero] if local else [expr, there])

    def is_best(value: sp.Expr) -> bool:
        return _holds([condition(value)], domain)

    def fails(value: sp.Expr) -> bool:
        if local and not is_last:  # The curvature matters only where the other variables end up.
            return False
        claim = Claim(condition(value), replace(domain, where_defined=expr.has(Root)))
        return judge(claim, seconds=_QUICK_CHECK_SECONDS).status is Status.REFUTED

    if not stationary and not any(map(is_best, candidates)):
        return _root(derivative, x, context, "stationary point")
    if not candidates:
        raise _not_found_error("stationary point", stationary, x, domain)
    first, *others = candidates
    for value in others:
        if is_best(value):
            return value
    if not fails(first):  # A quick look is enough, because the result is checked later.
        return first
    kind = f"local {optimum_name(relation)}" if local else optimum_name(relation)
    raise _missing_condition_error("stationary point", stationary, x, domain) or InputError(
        f"SymPy found no {kind} over {x} that holds on the whole domain "
        f"(its candidates: {', '.join(map(as_text, candidates))})"
    )


def _zeros(expr: sp.Expr, x: sp.Symbol, context: Context) -> list[sp.Expr]:
    """Return the zeros in x that SymPy finds in closed form."""
    # Sums over data, such as Σ y[i], are rewritten as statistics, and restored in the result.
    data = context.in_statistics(expr, x.name) if expr.has(sp.Indexed, Root) else None
    if data and data.hides(x.name):
        return []
    expr, domain = (data.expr, data.domain) if data else (expr, context.domain)
    # SymPy cannot invert a function of ours, and takes long to find that out.
    if any(x.name in written.names(call) for call in expr.atoms(*NOT_SYMPYS)):
        return []
    found = (shortest_form(root, domain) for root in roots(without_cases(expr, domain), x, domain))
    return list(dict.fromkeys(map(data.restored, found) if data else found))


def _root(expr: sp.Expr, x: sp.Symbol, context: Context, sought: str) -> Root:
    """Return a `Root` of the expression, between the bounds that the domain sets on x."""
    domain = context.domain
    if x.name not in written.names(expr) or sign_of(expr, domain) in (sp.Gt, sp.Lt):
        raise _not_found_error(sought, [], x, domain)
    lower, upper = [], []
    for condition in domain.conditions:
        if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
            if condition.gts == x:
                lower.append(condition.lts)
            if condition.lts == x:
                upper.append(condition.gts)
    if expr.has(sp.Indexed, Root):
        expr = closed_form(expr, context)
        # Drop the factors that are never 0 or do not hold x.
        factors = (f for f in sp.Mul.make_args(expr) if sign_of(f, domain) not in (sp.Gt, sp.Lt))
        _, expr = sp.Mul(*factors).as_independent(x, as_Add=False)
    return Root(expr, (x, sp.Max(-sp.oo, *lower), sp.Min(sp.oo, *upper)))


def membership(x: sp.Symbol, value: sp.Expr, domain: Domain) -> list[sp.Basic]:
    """Return what must hold for `value` to lie in the domain of x."""
    return [
        written.substitute(c, {x: value}) for c in domain.conditions if x.name in written.names(c)
    ]


def _in_domain(values: list[sp.Expr], x: sp.Symbol, domain: Domain) -> list[sp.Expr]:
    """Keep the values that lie in the domain of x."""
    return [v for v in values if _holds(membership(x, v, domain), domain.without(x.name))]


def _missing_condition_error(
    sought: str, found: list[sp.Expr], x: sp.Symbol, domain: Domain
) -> InputError | None:
    """Return an error that names a condition under which a candidate would do, or None."""
    rest = domain.without(x.name)
    asked = (c for value in found for c in membership(x, value, domain) if c.is_Relational)
    needs = (c for c in asked if not _holds([c], rest))
    if need := next((as_text(c) for c in needs if not _holds([c.negated], rest)), None):
        advice = "assume that with where="
        return InputError(f"the {sought} lies in the domain of {x} only if {need}; {advice}")
    return None


def _not_found_error(sought: str, found: list[sp.Expr], x: sp.Symbol, domain: Domain) -> InputError:
    listed = ", ".join(map(as_text, found)) or "none"
    return _missing_condition_error(sought, found, x, domain) or InputError(
        f"SymPy found no {sought} in the domain of {x} (its candidates: {listed})"
    )


def _holds(relations: list[sp.Basic], domain: Domain) -> bool:
    return all(
        judge(Claim(relation, domain), seconds=_CHECK_SECONDS).status.holds
        for relation in relations
    )
