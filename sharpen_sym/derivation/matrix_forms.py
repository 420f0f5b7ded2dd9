"""What SymPy computes for matrices. As in `computing`, the results are only candidates."""

from collections.abc import Mapping

import sympy as sp

from sharpen_sym.catalog.traits import Trait
from sharpen_sym.derivation.computing import Context, size
from sharpen_sym.errors import InputError
from sharpen_sym.expr.sympy_claims import stated_in
from sharpen_sym.expr.sympy_trees import name_of
from sharpen_sym.results.object_claim import Attribution
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import opened_matrices
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.moments import is_moment, random_variables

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
