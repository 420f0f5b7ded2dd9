"""What SymPy computes for matrices. As in `computing`, the results are only candidates."""

from collections.abc import Mapping

import sympy as sp

from sharpen_sym.derivation.computing import Circumstances
from sharpen_sym.derivation.tidying import size
from sharpen_sym.errors import InputError
from sharpen_sym.expr.sympy_claims import stated_in
from sharpen_sym.expr.sympy_trees import name_of
from sharpen_sym.results.object_claim import Attribution, Trait
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import opened_matrices
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import is_moment, random_variables

_SYMMETRIC = {Trait.SYMMETRIC, Trait.DEFINITE, Trait.SEMIDEFINITE, Trait.DIAGONAL}
_STATE_IT = "state the result with .eq(), and it will be checked"


def matrix_form(expr: sp.Expr, setting: Circumstances) -> sp.Expr:
    """With its gradients, and the moments of what is linear in a random vector, carried out."""
    domain = setting.domain
    moments = {each.lhs: each.rhs for each in domain.objects if isinstance(each, sp.Eq)}

    def done(node: sp.Basic) -> sp.Basic:
        if isinstance(node, sp.Derivative):
            return _derivative(node, domain)
        return _moment(node, moments) if is_moment(node) else node

    return _tidy(written.transform(opened_matrices(expr), done), domain)


def vertex(expr: sp.Expr, setting: Circumstances, x: sp.MatrixSymbol) -> sp.Expr:
    """Where the gradient of a quadratic in x is zero."""
    slope = matrix_form(sp.Derivative(expr, x), setting)
    curvature, rest = (each.expand() for each in _linear(slope, x))
    common = sp.gcd_list([term.as_coeff_mmul()[0] for term in _terms(curvature, x)])
    curvature, rest = (
        _tidy((each / common).expand(), setting.domain) for each in (curvature, -rest)
    )
    return curvature.inv() * rest


def _derivative(node: sp.Derivative, domain: Domain) -> sp.Expr:
    found = node.expr
    for x in node.variables:
        is_slope = found.is_Matrix and found.shape != (1, 1) and x.is_Matrix
        # SymPy's Jacobians are arrays of four dimensions.
        found = _linear(found, x)[0].T if is_slope else _slope(found, x)
        if found.has(sp.Derivative) or not isinstance(found, sp.Expr):
            raise InputError(f"SymPy found no matrix for this derivative; {_STATE_IT}")
        found = _tidy(found, domain)
    return found


def _slope(expr: sp.Expr, x: sp.Expr) -> sp.Expr:
    """SymPy's chain rule does not reach through a function of a trace or a determinant."""
    if expr.is_Matrix or not x.is_Matrix:
        return expr.diff(x)
    parts = {part: sp.Dummy() for part in expr.atoms(sp.Trace, sp.Determinant) if part.has(x)}
    outer, total = written.evaluated(expr.xreplace(parts)), sp.ZeroMatrix(*x.shape)
    if outer.has(x):
        return expr.diff(x)
    for part, dummy in parts.items():
        inner = (
            part.diff(x) if isinstance(part, sp.Trace) else part * _of_log_determinant(part.arg, x)
        )
        total += outer.diff(dummy).xreplace({new: old for old, new in parts.items()}) * inner
    return total


def _of_log_determinant(matrix: sp.MatrixExpr, x: sp.MatrixSymbol) -> sp.MatrixExpr:
    held = sp.MatrixSymbol("held fixed", *matrix.shape)
    return sp.Trace(held * matrix).diff(x).xreplace({held: matrix.inv()})


def _linear(expr: sp.MatrixExpr, x: sp.MatrixSymbol) -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
    """A and b, if the expression is Ax + b."""
    slope, rest = sp.ZeroMatrix(expr.rows, x.rows), sp.ZeroMatrix(*expr.shape)
    for term in _terms(expr, x):
        *firsts, last = term.args if term.is_MatMul else [term]
        if not term.has(x):
            rest += term
        elif last == x and not any(each.has(x) for each in firsts):
            slope += sp.MatMul(*firsts, sp.Identity(x.rows)).doit(deep=False)
        else:
            raise InputError(f"{expr} is not linear in {x}; {_STATE_IT}")
    return slope, rest


def _terms(expr: sp.Expr, x: sp.Basic) -> list[sp.Expr]:
    """Multiplied out, as far as x is concerned."""
    if expr.is_MatAdd:
        return [term for arg in expr.args for term in _terms(arg, x)]
    if expr.is_MatMul and expr.args[-1].is_MatAdd and expr.args[-1].has(x):
        first = sp.MatMul(*expr.args[:-1], sp.Identity(expr.args[-1].rows))
        return [(first * term).doit(deep=False) for term in _terms(expr.args[-1], x)]
    return [expr]


def _moment(node: sp.Expr, moments: Mapping[sp.Basic, sp.Expr]) -> sp.Expr:
    """Several vectors are taken to be uncorrelated; the check finds out whether they are."""
    kind, rest = type(node).__name__, node.args[0]
    if node.args[1:] or kind not in ("ExpectationMatrix", "VarianceMatrix"):
        raise InputError(f"only the mean and variance of a vector are computed; {_STATE_IT}")
    total = sp.ZeroMatrix(*node.shape)
    for variable in random_variables(rest):
        slope, rest = _linear(rest, variable)
        own = moments.get(node.func(variable), node.func(variable))
        total += slope * own * slope.T if kind == "VarianceMatrix" else slope * own
    return total if kind == "VarianceMatrix" else total + rest


def _tidy(expr: sp.Expr, domain: Domain) -> sp.Expr:
    said = (each for each in stated_in(domain) if isinstance(each, Attribution))
    symmetric = {name for each in said if each.traits & _SYMMETRIC for name in each.names}
    matrices = (each for each in expr.atoms(sp.MatrixSymbol) if name_of(each) in symmetric)
    turned = {sp.Transpose(each): each for each in matrices}
    plain = expr.doit().xreplace(turned).doit()
    return min(plain, plain.expand().doit(), key=size)
