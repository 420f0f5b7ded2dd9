"""The steps that SymPy computes. They run in a worker, and their results are only candidates."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.proof.known_bounds import inside, without_cases
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.statistics import Statistics
from sharpen_sym.checking.proof.sums import Splitter, logarithm
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out, informed, plain
from sharpen_sym.derivation.tidying import (
    size,
    term_by_term,
    tidy,
    with_tidy_summands,
    without_double_minus,
)
from sharpen_sym.errors import InputError
from sharpen_sym.numerics.external import ask, is_sympys
from sharpen_sym.results.claim import Claim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root

_SHORTER = 0.8  # what the length in statistics must fall to, for a sum to stay whole
_NO_CLOSED_FORM = "SymPy found no closed form; state one with .eq(), and it will be checked"


@dataclass(frozen=True)
class Circumstances:
    domain: Domain
    named: Mapping[sp.Expr, sp.Expr]  # the author's statistics, folded and open

    def in_statistics(self, expr: sp.Expr, *moving: str) -> Statistics:
        return Statistics(expr, replace(self.domain, where_defined=True), self.named, moving)


def compute(
    task: Callable[..., sp.Expr], subject: sp.Expr, domain: Domain, named: list[sp.Expr], *args: Any
) -> sp.Expr:
    (opened, *bodies), domain, _ = prepare(Claim(sp.Tuple(subject, *named), domain))
    setting = Circumstances(domain, dict(zip(named, bodies, strict=True)))
    try:
        return without_double_minus(task(without_cases(opened, domain), setting, *args), domain)
    except TooHard:
        raise InputError("the sums could not be reduced to statistics of the data") from None
    except Exception as failure:
        if is_sympys(failure):
            raise InputError(f"SymPy failed: {failure}") from None
        raise


def closed_form(expr: sp.Expr, setting: Circumstances) -> sp.Expr:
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
        whole = with_tidy_summands(folded, setting.domain)
        if not forms or (whole != expr and _SHORTER * size(forms[0]) > size(whole)):
            return whole
    if not forms:
        raise InputError(_NO_CLOSED_FORM)
    return forms[0]


def expansion(
    expr: sp.Expr, setting: Circumstances, x: sp.Symbol, at: sp.Expr, order: int
) -> sp.Expr:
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

    return (
        written.transform(_with_open_logs(expr, domain), done) if expr.has(sp.Derivative) else expr
    )


def _with_open_logs(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """SymPy differentiates the logarithm of a density as a quotient, and fails to cancel it."""
    if not expr.has(sp.log, sp.Product):
        return expr
    if isinstance(expr, sp.Product):
        return sp.exp(logarithm(expr, domain))
    if isinstance(expr, sp.log) and len(expr.args) == 1:
        return logarithm(written.evaluated(expr.args[0]), domain)
    body, *rest = expr.args
    args = [
        _with_open_logs(body, inside(expr, domain)),
        *(_with_open_logs(x, domain) for x in rest),
    ]
    return written.build(expr.func, args)


def _carried_out(expr: sp.Expr, domain: Domain) -> sp.Expr:
    outer = written.names(expr)

    def done(node: sp.Basic) -> sp.Basic:
        ready = isinstance(node, CALCULUS) and written.names(node) <= outer
        return carry_out(node, domain) if ready else node

    result = without_cases(written.transform(without_cases(expr, domain), done), domain)
    if result.has(sp.Integral, sp.Limit, sp.Derivative, sp.nan):
        raise InputError(_NO_CLOSED_FORM)
    return result


_SECONDS_FOR_A_MEAN = 2


def by_scores(
    expr: sp.Expr, setting: Circumstances, variables: list[sp.Symbol], folded: sp.Expr
) -> sp.Expr:
    """Each score has mean 0, which in an exponential family gives all the means that are needed."""
    (mean,) = (node for node in expr.args if node != -1)
    (density, curvature), (limits,) = mean.function.args, mean.limits
    domain, means = inside(mean, setting.domain), {sp.S.One: sp.S.One}
    splitter = Splitter(lambda part: limits[0].name in written.names(part), domain)

    def averaged(derivative: sp.Expr) -> sp.Expr:
        terms = splitter.terms(written.evaluated(derivatives_done(derivative, domain)))
        return sum(
            size * means.setdefault(term, sp.Symbol(f"#{len(means)}"))
            for term, size in terms.items()
        )

    scores = [averaged(sp.Derivative(curvature.expr, x)) for x in variables]
    unknown = [*means.values()][1:]
    solved: dict[sp.Symbol, sp.Expr] = next(iter(sp.solve(scores, unknown, dict=True)), {})
    found = sp.factor(-averaged(curvature).xreplace(solved))
    closed, left = {}, {}
    for term, symbol in [*means.items()][1:]:
        if found.has(symbol):
            asked = mean.func(term * density, limits)
            value = ask(_SECONDS_FOR_A_MEAN, carry_out, asked, setting.domain)
            if value is None or value.has(sp.Integral, sp.Sum, sp.Piecewise, sp.hyper, sp.meijerg):
                left[symbol] = written.build(mean.func, [term * folded, limits])
            else:
                closed[symbol] = value
    return term_by_term(found.xreplace(closed), setting.domain, left).xreplace(left)
