"""The steps that SymPy computes. They run in a worker, and their results are only candidates."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.proof.facts import inside, without_cases
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.sums.splitting import logarithm
from sharpen_sym.checking.proof.sums.statistics import Statistics
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out, informed, plain
from sharpen_sym.model import written
from sharpen_sym.model.claim import Claim
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.root import Root
from sharpen_sym.precise.asking import is_sympys

_SHORTER = 0.8  # what the length in statistics must fall to, for a sum to stay whole
_NO_CLOSED_FORM = "SymPy found no closed form; state one with .eq(), and it will be checked"


@dataclass(frozen=True)
class Setting:
    domain: Domain
    named: Mapping[sp.Expr, sp.Expr]  # the author's statistics, folded and open

    def in_statistics(self, expr: sp.Expr, *moving: str) -> Statistics:
        return Statistics(expr, replace(self.domain, where_defined=True), self.named, moving)


def compute(
    task: Callable[..., sp.Expr], subject: sp.Expr, domain: Domain, named: list[sp.Expr], *args: Any
) -> sp.Expr:
    (opened, *bodies), domain, _ = prepare(Claim(sp.Tuple(subject, *named), domain))
    setting = Setting(domain, dict(zip(named, bodies, strict=True)))
    try:
        return task(without_cases(opened, domain), setting, *args)
    except TooHard:
        raise InputError("the sums could not be reduced to statistics of the data") from None
    except Exception as failure:
        if is_sympys(failure):
            raise InputError(f"SymPy failed: {failure}") from None
        raise


def closed_form(expr: sp.Expr, setting: Setting) -> sp.Expr:
    """The expression with its calculus carried out, in the shortest form that SymPy finds."""
    if not expr.has(sp.Indexed, Root):
        return tidy(_carried_out(expr, setting.domain), setting.domain)
    expr, forms = derivatives_done(expr, setting.domain), []
    with suppress(TooHard):
        data = setting.in_statistics(expr)
        found = _carried_out(data.expr, data.domain)
        apart = [s for s, each in data.sums.items() if not data.is_of_data_alone(each)]
        forms.append(data.restored(term_by_term(found, data.domain, apart)))
    if not expr.has(sp.Integral, sp.Limit, sp.Product):
        # A score such as Σ x (y - p) is shorter whole than in statistics.
        folded = written.substitute(expr, {body: name for name, body in setting.named.items()})
        whole = written.evaluated(written.transform(folded, _summand_tidied))
        if not forms or (whole != expr and _SHORTER * size(forms[0]) > size(whole)):
            return whole
    if not forms:
        raise InputError(_NO_CLOSED_FORM)
    return forms[0]


def expansion(expr: sp.Expr, setting: Setting, x: sp.Symbol, at: sp.Expr, order: int) -> sp.Expr:
    if expr.has(*CALCULUS):
        expr = _carried_out(expr, setting.domain)
    known, x, at = informed(sp.Tuple(expr, x, at), setting.domain)
    found = sp.series(known, x, at, order)
    if found.has(sp.Subs, sp.Derivative, sp.nan, sp.zoo) or (
        found == known and not known.is_polynomial(x)
    ):
        raise InputError("SymPy found no expansion; state one with .eq(), and it will be checked")
    return plain(found)


def derivatives_done(expr: sp.Expr, domain: Domain) -> sp.Expr:
    def done(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Subs):
            return written.substitute(node.expr, dict(zip(node.variables, node.point, strict=True)))
        if not isinstance(node, sp.Derivative):
            return node
        counts = [(written.real(x), order) for x, order in node.variable_count]
        return plain(written.real(node.expr).diff(*counts, simplify=False))

    return written.transform(_with_open_logs(expr, domain), done)


def _with_open_logs(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """SymPy differentiates the logarithm of a density as a quotient, and fails to cancel it."""
    if not expr.has(sp.log):
        return expr
    if isinstance(expr, sp.log) and len(expr.args) == 1:
        return logarithm(written.evaluated(expr.args[0]), domain)
    body, *rest = expr.args
    args = [
        _with_open_logs(body, inside(expr, domain)),
        *(_with_open_logs(x, domain) for x in rest),
    ]
    return written.build(expr.func, args)


def _summand_tidied(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.Sum) or node.function.has(*CALCULUS, Root):
        return node
    body = min(node.function, sp.factor_terms(sp.simplify(node.function, doit=False)), key=size)
    fixed, moving = body.as_independent(*node.variables, as_Add=False)
    return fixed * sp.Sum(moving, *node.limits)


def size(expr: sp.Basic) -> int:
    """About how much there is to read. A folded name is one sign."""
    if isinstance(expr, AppliedUndef | sp.Indexed):
        return 1
    return 1 + sum(map(size, expr.args))


def _carried_out(expr: sp.Expr, domain: Domain) -> sp.Expr:
    outer = written.names(expr)

    def done(node: sp.Basic) -> sp.Basic:
        ready = isinstance(node, CALCULUS) and written.names(node) <= outer
        return carry_out(node, domain) if ready else node

    result = without_cases(written.transform(without_cases(expr, domain), done), domain)
    if result.has(sp.Integral, sp.Limit, sp.Derivative, sp.nan):
        raise InputError(_NO_CLOSED_FORM)
    return result


def term_by_term(expr: sp.Expr, domain: Domain, apart: Collection[sp.Symbol]) -> sp.Expr:
    """Each function, and each symbol of `apart`, once with its coefficient, as in a likelihood.

    SymPy's simplification would join the logarithms, and put all over one denominator.
    """
    known = plain(sp.expand_log(informed(expr, domain)))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in _terms(written.evaluated(known)):
        coefficient, key = term.as_independent(*term.atoms(sp.Function), *apart, as_Add=False)
        groups[key] += coefficient
    grouped = sp.Add(*(key * sp.factor(coefficient) for key, coefficient in groups.items()))
    return min(
        sp.factor_terms(grouped), grouped, plain(sp.powsimp(informed(known, domain))), key=size
    )


def _terms(expr: sp.Expr) -> list[sp.Expr]:
    """Multiplied out, but for the denominators."""
    if expr.is_Add:
        return [term for part in expr.args for term in _terms(part)]
    return [sp.Mul(*each) for each in product(*map(_terms, expr.args))] if expr.is_Mul else [expr]


def tidy(expr: sp.Expr, domain: Domain) -> sp.Expr:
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
