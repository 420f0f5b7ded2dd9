"""The steps that SymPy computes. They run in a worker, and their results are only candidates."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.relational import Relational

from sharpen_sym.checking.judge import judge
from sharpen_sym.checking.proof.facts import without_cases
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out, informed, plain, roots
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import as_text


def closed_form(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """The expression with its calculus carried out, in the shortest form that SymPy finds."""
    outer = written.names(expr)

    def done(node: sp.Basic) -> sp.Basic:
        ready = isinstance(node, CALCULUS) and written.names(node) <= outer
        return carry_out(node, domain) if ready else node

    result = without_cases(written.transform(without_cases(expr, domain), done), domain)
    if result.has(sp.Integral, sp.Limit, sp.Derivative, sp.nan):
        raise InputError("SymPy found no closed form; state one with .eq(), and it will be checked")
    return _tidy(result, domain)


def _tidy(expr: sp.Expr, domain: Domain) -> sp.Expr:
    known = informed(expr, domain)
    simple = sp.simplify(known)
    forms = [simple, sp.expand_log(simple), sp.powsimp(sp.factor_terms(simple)), known]
    if known.has(sp.gamma, sp.beta):
        # Term by term, ratios of gamma functions cancel before logarithms can absorb them.
        terms = sp.Add.make_args(
            sp.expand(known.rewrite(sp.beta, sp.gamma), power_exp=False, log=False)
        )
        forms.append(sp.Add(*(sp.powsimp(sp.expand_func(term)) for term in terms)))
    return plain(min(forms, key=sp.count_ops))


def membership(x: sp.Symbol, value: sp.Expr, domain: Domain) -> list[sp.Basic]:
    """What must hold for `value` to be a possible value of x."""
    return [
        written.substitute(c, {x: value}) for c in domain.conditions if x.name in written.names(c)
    ]


def _holds(relations: list[sp.Basic], domain: Domain) -> bool:
    return all(judge(Claim(relation, domain), seconds=5).status.holds for relation in relations)


def _roots(expr: sp.Expr, x: sp.Symbol, domain: Domain) -> Iterator[sp.Expr]:
    return (_tidy(root, domain) for root in roots(without_cases(expr, domain), x, domain))


def solution(equation: sp.Eq, x: sp.Symbol, domain: Domain) -> sp.Expr:
    """The one root that lies in the domain of x."""
    found = list(dict.fromkeys(_roots(equation.lhs - equation.rhs, x, domain)))
    rest = domain.without(x.name)
    inside = [
        r
        for r in found
        if _holds([written.substitute(equation, {x: r}), *membership(x, r, domain)], rest)
    ]
    if len(inside) != 1:
        listed = ", ".join(map(as_text, inside or found)) or "none"
        problem = (
            "several solutions; choose one with where="
            if inside
            else f"no solution in the domain of {x}"
        )
        raise InputError(f"SymPy found {problem} (its candidates: {listed})")
    return inside[0]


def optimum(expr: sp.Expr, x: sp.Symbol, domain: Domain, relation: type[Relational]) -> sp.Expr:
    """The stationary point or end at which `relation(expr, expr there)` passes its tests."""
    slope = plain(informed(sp.Derivative(without_cases(expr, domain), x), domain).doit())
    ends = [side for c in domain.conditions if x in c.args for side in c.args if side != x]
    rest = domain.without(x.name)
    candidates = [
        c
        for c in dict.fromkeys([*_roots(sp.factor(slope), x, domain), *ends])
        if _holds(membership(x, c, domain), rest)
    ]
    if not candidates:
        raise InputError(f"SymPy found no stationary point or end in the domain of {x}")
    tests = {
        c: relation(expr, written.substitute(expr, {x: c}), evaluate=False) for c in candidates
    }
    # The first is left to the checker, which gives a witness if it fails too.
    return next((c for c in candidates[1:] if _holds([tests[c]], domain)), candidates[0])
