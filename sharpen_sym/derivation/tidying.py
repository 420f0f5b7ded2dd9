"""Choose the form in which a computed result is shown."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product

import sympy as sp
from sympy.core.function import AppliedUndef

from sharpen_sym.checking.proof.known_bounds import sign_of
from sharpen_sym.checking.proof.symbolic import CALCULUS, informed, plain
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root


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


def without_double_minus(expr: sp.Expr, domain: Domain) -> sp.Expr:
    """1/(1 - p) for SymPy's -1/(p - 1), if p < 1."""
    if type(expr) is sp.Mul and expr.args[0].is_Rational and expr.args[0] < 0:
        for factor in expr.args:
            base, exponent = factor.as_base_exp()
            if base.is_Add and exponent.is_odd and sign_of(base, domain) in (sp.Lt, sp.Le):
                others = (each for each in expr.args if each is not factor)
                return sp.Mul(-1, (-base) ** exponent, *others)
    return expr


def term_by_term(expr: sp.Expr, domain: Domain, apart: Collection[sp.Expr]) -> sp.Expr:
    """Each function, and each part that is kept `apart`, once with its coefficient.

    SymPy's simplification would join a likelihood's logarithms, and put all over one denominator.
    """

    def is_key(factor: sp.Expr) -> bool:
        base, _ = factor.as_base_exp()
        return base in apart or base.is_Function

    known = sp.powsimp(written.evaluated(plain(sp.expand_log(informed(expr, domain)))))
    groups: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in _terms(known):
        key, coefficient = sp.sift(sp.Mul.make_args(sp.powsimp(term)), is_key, binary=True)
        groups[sp.Mul(*key)] += sp.Mul(*coefficient)
    grouped = sp.Add(*(key * _factored(coefficient) for key, coefficient in groups.items()))
    return min(sp.factor_terms(grouped), grouped, known, key=size)


def _terms(expr: sp.Expr) -> list[sp.Expr]:
    """Multiplied out, but for the denominators."""
    if expr.is_Add:
        return [term for part in expr.args for term in _terms(part)]
    return [sp.Mul(*each) for each in product(*map(_terms, expr.args))] if expr.is_Mul else [expr]


def _factored(expr: sp.Expr) -> sp.Expr:
    # SymPy would take exp(a + b) apart, and not see that exp(-a - b) is its reciprocal.
    symbols: dict[sp.Expr, sp.Expr] = {}
    for power in sorted(expr.atoms(sp.exp), key=sp.default_sort_key):
        inverse = symbols.get(sp.exp(sp.expand_mul(-power.exp)))
        symbols[power] = sp.Dummy() if inverse is None else 1 / inverse
    powers = {symbol: power for power, symbol in symbols.items() if symbol.is_Symbol}
    return min(sp.powsimp(sp.factor(expr.xreplace(symbols)).xreplace(powers)), expr, key=size)


def with_tidy_summands(expr: sp.Expr, domain: Domain) -> sp.Expr:
    def tidied(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, sp.Sum) or node.function.has(*CALCULUS, Root):
            return node
        body = term_by_term(node.function, domain, node.atoms(sp.Indexed))
        fixed, moving = body.as_independent(*node.variables, as_Add=False)
        return fixed * sp.Sum(moving, *node.limits)

    return written.evaluated(written.transform(expr, tidied))


def size(expr: sp.Basic) -> int:
    """About how much there is to read. A folded name is one sign."""
    if isinstance(expr, AppliedUndef | sp.Indexed):
        return 1
    return 1 + sum(map(size, expr.args))
