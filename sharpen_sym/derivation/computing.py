"""Compute steps with SymPy, and simplify the results.

A task is a function `task(expr, context, *args)`, such as `closed_form`. A worker process runs it
through `compute`. Its result is only a candidate, which is checked like any other step.

The file has three parts: tasks on scalars, the choice of a short form, and tasks on matrices
(`matrix_form`, `vertex`). The *domain* holds the conditions on the symbols. *Data* are indexed
arrays such as y[i], and *statistics* are sums over them: Σ (y_i - μ) is Σ y_i - nμ in statistics.
`informed` gives symbols the signs that the domain implies, and `plain` takes those away again.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.checking.preparation import prepare
from sharpen_sym.checking.proof.known_bounds import inside, sign_of, without_cases
from sharpen_sym.checking.proof.ratio import TooHard
from sharpen_sym.checking.proof.sums import Splitter, Statistics, logarithm
from sharpen_sym.checking.proof.symbolic import CALCULUS, carry_out, informed, plain
from sharpen_sym.errors import InputError
from sharpen_sym.expr.sympy_claims import name_of, stated_in
from sharpen_sym.numerics.external import ask, is_sympys
from sharpen_sym.results.claim import Attribution, Claim
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import opened_matrices
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import is_moment, random_variables
from sharpen_sym.symbolic.nodes import Root

_SHORTER = 0.8  # what the length in statistics must fall to, for a sum to stay whole
_SECONDS_FOR_A_MEAN = 2
_NO_CLOSED_FORM = "SymPy found no closed form; state one with .eq(), and it will be checked"


@dataclass(frozen=True)
class Context:
    """What a task knows besides its expression."""

    domain: Domain
    named: Mapping[sp.Expr, sp.Expr]  # the author's statistics: each name with its body

    def in_statistics(self, expr: sp.Expr, *moving: str) -> Statistics:
        """Rewrite sums over data as statistics. `moving` names the variables to solve for."""
        return Statistics(expr, replace(self.domain, where_defined=True), self.named, moving)


def compute(
    task: Callable[..., sp.Expr], subject: sp.Expr, domain: Domain, named: list[sp.Expr], *args: Any
) -> sp.Expr:
    """Open the definitions and run `task(subject, context, *args)`. A worker calls this."""
    (opened, *bodies), domain, _ = prepare(Claim(sp.Tuple(subject, *named), domain))
    context = Context(domain, dict(zip(named, bodies, strict=True)))
    try:
        return without_double_minus(task(without_cases(opened, domain), context, *args), domain)
    except TooHard:
        raise InputError("the sums could not be reduced to statistics of the data") from None
    except Exception as failure:
        if is_sympys(failure):
            raise InputError(f"SymPy failed: {failure}") from None
        raise


def closed_form(expr: sp.Expr, context: Context) -> sp.Expr:
    """Carry out the calculus in the expression, and return the shortest form that is found."""
    if not expr.has(sp.Indexed, Root):
        return shortest_form(_evaluate_calculus(expr, context.domain), context.domain)
    expr = evaluate_derivatives(expr, context.domain)
    in_statistics = None
    with suppress(TooHard):
        data = context.in_statistics(expr)
        found = _evaluate_calculus(data.expr, data.domain)
        apart = [s for s, each in data.sums.items() if not data.is_of_data_alone(each)]
        in_statistics = data.restored(collect_terms(found, data.domain, apart))
    if not expr.has(sp.Integral, sp.Limit, sp.Product):
        # A score such as Σ x (y - p) is shorter whole than in statistics.
        folded = written.substitute(expr, {body: name for name, body in context.named.items()})
        whole = simplify_summands(folded, context.domain)
        if in_statistics is None or (
            whole != expr and _SHORTER * size(in_statistics) > size(whole)
        ):
            return whole
    if in_statistics is None:
        raise InputError(_NO_CLOSED_FORM)
    return in_statistics


def expansion(expr: sp.Expr, context: Context, x: sp.Symbol, at: sp.Expr, order: int) -> sp.Expr:
    """Return the series of the expression in x around `at`, with its O(...)."""
    if expr.has(*CALCULUS):
        expr = _evaluate_calculus(expr, context.domain)
    known, x, at = informed(sp.Tuple(expr, x, at), context.domain)
    found = sp.series(known, x, at, order)
    if found.has(sp.Subs, sp.Derivative, sp.nan, sp.zoo) or (
        found == known and not known.is_polynomial(x)
    ):
        raise InputError("SymPy found no expansion; state one with .eq(), and it will be checked")
    return plain(found)


def evaluate_derivatives(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Evaluate the derivatives and substitutions, and leave other calculus alone."""

    def done(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Subs):
            return written.substitute(node.expr, dict(zip(node.variables, node.point, strict=True)))
        if not isinstance(node, sp.Derivative):
            return node
        counts = [(written.real(x), order) for x, order in node.variable_count]
        return plain(written.real(node.expr).diff(*counts, simplify=False))

    return written.transform(_expand_logs(expr, domain), done) if expr.has(sp.Derivative) else expr


def _expand_logs(expr: sp.Basic, domain: Domain) -> sp.Basic:
    """Expand logarithms. SymPy differentiates ln f as f'/f, and then fails to cancel it."""
    if not expr.has(sp.log, sp.Product):
        return expr
    if isinstance(expr, sp.Product):
        return sp.exp(logarithm(expr, domain))
    if isinstance(expr, sp.log) and len(expr.args) == 1:
        (argument,) = expr.args
        return logarithm(written.evaluated(argument), domain)
    body, *rest = expr.args
    args = [
        _expand_logs(body, inside(expr, domain)),
        *(_expand_logs(x, domain) for x in rest),
    ]
    return written.build(expr.func, args)


def _evaluate_calculus(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Evaluate the calculus, or raise an error if an integral, limit or derivative remains."""
    outer = written.names(expr)

    def done(node: sp.Basic) -> sp.Basic:
        ready = isinstance(node, CALCULUS) and written.names(node) <= outer
        return carry_out(node, domain) if ready else node

    result = without_cases(written.transform(without_cases(expr, domain), done), domain)
    if result.has(sp.Integral, sp.Limit, sp.Derivative, sp.nan):
        raise InputError(_NO_CLOSED_FORM)
    return result


def information_entry(
    expr: sp.Expr, context: Context, variables: list[sp.Symbol], folded: sp.Expr
) -> sp.Expr:
    """Compute an entry of the Fisher information, given as -∫ f ∂²ln f or as such a sum.

    The mean of each term that holds the observation becomes an unknown. Each score has mean 0,
    and in an exponential family those equations give all the means that are needed. Any other
    is integrated if that is quick, and else is left as a mean under the density `folded`.

    For a Poisson rate λ, the score x/λ - 1 gives E[x] = λ, so the entry E[x]/λ² is 1/λ.
    """
    (mean,) = (node for node in expr.args if node != -1)
    density, second_derivative = mean.function.args
    (limits,) = mean.limits
    observation, _, _ = limits
    domain = inside(mean, context.domain)
    splitter = Splitter(lambda part: observation.name in written.names(part), domain)
    means = {sp.S.One: sp.S.One}  # each term, with the symbol for its mean

    def mean_of(derivative: sp.Expr) -> sp.Expr:
        terms = splitter.terms(written.evaluated(evaluate_derivatives(derivative, domain)))
        return sum(
            coefficient * means.setdefault(term, sp.Symbol(f"#{len(means)}"))
            for term, coefficient in terms.items()
        )

    scores = [mean_of(sp.Derivative(second_derivative.expr, x)) for x in variables]
    _, *unknowns = means.values()
    solved: dict[sp.Symbol, sp.Expr] = next(iter(sp.solve(scores, unknowns, dict=True)), {})
    information = sp.factor(-mean_of(second_derivative).xreplace(solved))
    del means[sp.S.One]
    closed, unevaluated = {}, {}
    for term, symbol in means.items():
        if information.has(symbol):
            asked = mean.func(term * density, limits)
            value = ask(_SECONDS_FOR_A_MEAN, carry_out, asked, context.domain)
            if value is None or value.has(sp.Integral, sp.Sum, sp.Piecewise, sp.hyper, sp.meijerg):
                unevaluated[symbol] = written.build(mean.func, [term * folded, limits])
            else:
                closed[symbol] = value
    tidied = collect_terms(information.xreplace(closed), context.domain, unevaluated)
    return tidied.xreplace(unevaluated)


# Choosing the form in which a result is shown.


def shortest_form(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Simplify in several ways, and return the form with the fewest operations."""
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


def without_double_minus(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Rewrite SymPy's -1/(p - 1) as 1/(1 - p), if p < 1."""
    if type(expr) is not sp.Mul:
        return expr
    coefficient, *_ = expr.args
    if coefficient.is_Rational and coefficient < 0:
        for factor in expr.args:
            base, exponent = factor.as_base_exp()
            if base.is_Add and exponent.is_odd and sign_of(base, domain) in (sp.Lt, sp.Le):
                others = (each for each in expr.args if each is not factor)
                return sp.Mul(-1, (-base) ** exponent, *others)
    return expr


def collect_terms(expr: sp.Expr, domain: Domain, apart: Collection[sp.Expr]) -> sp.Expr:
    """Collect the coefficient of each function, and of each part that is kept `apart`.

    SymPy's simplification would join a likelihood's logarithms, and put all over one denominator.
    """

    def is_key(factor: sp.Expr) -> bool:
        base, _ = factor.as_base_exp()
        return base in apart or base.is_Function

    known = sp.powsimp(written.evaluated(plain(sp.expand_log(informed(expr, domain)))))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in _expand_terms(known):
        key, coefficient = sp.sift(sp.Mul.make_args(sp.powsimp(term)), is_key, binary=True)
        groups[sp.Mul(*key)] += sp.Mul(*coefficient)
    grouped = sp.Add(*(key * _factor(coefficient) for key, coefficient in groups.items()))
    return min(sp.factor_terms(grouped), grouped, known, key=size)


def _expand_terms(expr: sp.Expr) -> list[sp.Expr]:
    """Return the terms of the expression multiplied out, except in denominators."""
    if expr.is_Add:
        return [term for part in expr.args for term in _expand_terms(part)]
    return (
        [sp.Mul(*each) for each in product(*map(_expand_terms, expr.args))]
        if expr.is_Mul
        else [expr]
    )


def _factor(expr: sp.Expr) -> sp.Expr:
    # SymPy would take exp(a + b) apart, and not see that exp(-a - b) is its reciprocal.
    symbols: dict[sp.Expr, sp.Expr] = {}
    for power in sorted(expr.atoms(sp.exp), key=sp.default_sort_key):
        inverse = symbols.get(sp.exp(sp.expand_mul(-power.exp)))
        symbols[power] = sp.Dummy() if inverse is None else 1 / inverse
    powers = {symbol: power for power, symbol in symbols.items() if symbol.is_Symbol}
    return min(sp.powsimp(sp.factor(expr.xreplace(symbols)).xreplace(powers)), expr, key=size)


def simplify_summands(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Simplify the body of each sum, and move its constant factors in front."""

    def tidied(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.Sum) or node.function.has(*CALCULUS, Root):
            return node
        body = collect_terms(node.function, domain, node.atoms(sp.Indexed))
        fixed, moving = body.as_independent(*node.variables, as_Add=False)
        return fixed * sp.Sum(moving, *node.limits)

    return written.evaluated(written.transform(expr, tidied))


def size(expr: sp.Basic) -> int:
    """Estimate how much there is to read. A call of a definition counts as one symbol."""
    if isinstance(expr, AppliedUndef | sp.Indexed):
        return 1
    return 1 + sum(map(size, expr.args))


# What SymPy computes for matrices. Here too, the results are only candidates.

_SYMMETRIC = {Trait.SYMMETRIC, Trait.DEFINITE, Trait.SEMIDEFINITE, Trait.DIAGONAL}
_STATE_IT = "state the result with .eq(), and it will be checked"


def matrix_form(expr: sp.Expr, context: Context) -> sp.Expr:
    """Carry out the gradients, and the moments of what is linear in a random vector."""
    domain = context.domain
    moments = {each.lhs: each.rhs for each in domain.objects if isinstance(each, sp.Eq)}

    def done(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Derivative):
            return _derivative(node, domain)
        return _moment(node, moments) if is_moment(node) else node

    return _simplify(written.transform(opened_matrices(expr), done), domain)


def vertex(expr: sp.Expr, context: Context, x: sp.MatrixSymbol) -> sp.Expr:
    """Return the x at which the gradient of a quadratic in x is zero."""
    gradient = matrix_form(sp.Derivative(expr, x), context)
    hessian, rest = (each.expand() for each in _split_linear(gradient, x))
    common = sp.gcd_list([term.as_coeff_mmul()[0] for term in _terms(hessian, x)])
    hessian, rest = (
        _simplify((each / common).expand(), context.domain) for each in (hessian, -rest)
    )
    return hessian.inv() * rest


def _derivative(node: sp.Derivative, domain: Domain) -> sp.Expr:
    found = node.expr
    for x in node.variables:
        is_jacobian = found.is_Matrix and found.shape != (1, 1) and x.is_Matrix
        # SymPy's Jacobians are arrays of four dimensions.
        found = _split_linear(found, x)[0].T if is_jacobian else _differentiate(found, x)
        if found.has(sp.Derivative) or not isinstance(found, sp.Expr):
            raise InputError(f"SymPy found no matrix for this derivative; {_STATE_IT}")
        found = _simplify(found, domain)
    return found


def _differentiate(expr: sp.Expr, x: sp.Expr) -> sp.Expr:
    """Differentiate once. SymPy's chain rule fails on a function of a trace or determinant."""
    if expr.is_Matrix or not x.is_Matrix:
        return expr.diff(x)
    parts = {part: sp.Dummy() for part in expr.atoms(sp.Trace, sp.Determinant) if part.has(x)}
    outer, total = written.evaluated(expr.xreplace(parts)), sp.ZeroMatrix(*x.shape)
    if outer.has(x):
        return expr.diff(x)
    for part, dummy in parts.items():
        inner = (
            part.diff(x) if isinstance(part, sp.Trace) else part * _log_det_derivative(part.arg, x)
        )
        total += outer.diff(dummy).xreplace({new: old for old, new in parts.items()}) * inner
    return total


def _log_det_derivative(matrix: sp.MatrixExpr, x: sp.MatrixSymbol) -> sp.MatrixExpr:
    """Return the derivative of ln det(matrix) in x."""
    held = sp.MatrixSymbol("held fixed", *matrix.shape)
    return sp.Trace(held * matrix).diff(x).xreplace({held: matrix.inv()})


def _split_linear(expr: sp.MatrixExpr, x: sp.MatrixSymbol) -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
    """Return A and b such that the expression is Ax + b, or raise an error."""
    coefficient, rest = sp.ZeroMatrix(expr.rows, x.rows), sp.ZeroMatrix(*expr.shape)
    for term in _terms(expr, x):
        *firsts, last = term.args if term.is_MatMul else [term]
        if not term.has(x):
            rest += term
        elif last == x and not any(each.has(x) for each in firsts):
            coefficient += sp.MatMul(*firsts, sp.Identity(x.rows)).doit(deep=False)
        else:
            raise InputError(f"{expr} is not linear in {x}; {_STATE_IT}")
    return coefficient, rest


def _terms(expr: sp.Expr, x: sp.Basic) -> list[sp.Expr]:
    """Return the terms, with each product multiplied out whose last factor is a sum in x."""
    if expr.is_MatAdd:
        return [term for arg in expr.args for term in _terms(arg, x)]
    if expr.is_MatMul:
        *firsts, last = expr.args
        if last.is_MatAdd and last.has(x):
            first = sp.MatMul(*firsts, sp.Identity(last.rows))
            return [(first * term).doit(deep=False) for term in _terms(last, x)]
    return [expr]


def _moment(node: sp.Expr, moments: Mapping[sp.Basic, sp.Expr]) -> sp.Expr:
    """Compute the mean or variance of an expression that is linear in random vectors.

    Several vectors are taken to be uncorrelated; the check finds out whether they are.
    """
    kind = type(node).__name__
    rest, *conditions = node.args
    if conditions or kind not in ("ExpectationMatrix", "VarianceMatrix"):
        raise InputError(f"only the mean and variance of a vector are computed; {_STATE_IT}")
    total = sp.ZeroMatrix(*node.shape)
    for variable in random_variables(rest):
        coefficient, rest = _split_linear(rest, variable)
        own = moments.get(node.func(variable), node.func(variable))
        total += (
            coefficient * own * coefficient.T if kind == "VarianceMatrix" else coefficient * own
        )
    return total if kind == "VarianceMatrix" else total + rest


def _simplify(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """Simplify, and drop the transpose of each matrix that is declared symmetric."""
    attributions = (each for each in stated_in(domain) if isinstance(each, Attribution))
    symmetric = {name for each in attributions if each.traits & _SYMMETRIC for name in each.names}
    matrices = (each for each in expr.atoms(sp.MatrixSymbol) if name_of(each) in symmetric)
    transposes = {sp.Transpose(each): each for each in matrices}
    plain = expr.doit().xreplace(transposes).doit()
    return min(plain, plain.expand().doit(), key=size)
