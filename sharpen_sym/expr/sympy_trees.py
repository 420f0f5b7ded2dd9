"""SymPy's matrices and random variables as syntax trees."""

from collections.abc import Callable

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from sharpen_sym.expr.parsing import plain_tree
from sharpen_sym.symbolic.definition import definition_of, unfold
from sharpen_sym.symbolic.moments import is_moment
from sharpen_sym.symbolic.nodes import SIGNS, as_typed
from sharpen_sym.symbolic.printing import split_sign
from sharpen_sym.syntax import tree as s
from sharpen_sym.syntax.tree import Node

MOMENTS = {"Expectation": "E", "Variance": "Var", "Covariance": "Cov", "Probability": "Pr"}
_WORDS = {
    sp.Trace: "tr",
    sp.Determinant: "det",
    sp.DiagMatrix: "diag",
    sp.DiagonalOf: "diag",
    sp.log: "ln",
}
_INFIXES = {sp.KroneckerProduct: "⊗", sp.HadamardProduct: "⊙", sp.And: "∩", sp.Or: "∪"}
_LEAVES = {
    sp.pi: s.Letter(text="π"),
    sp.E: s.Sup(s.Letter(text="e"), s.Bracket(s.Number(text="1"), text="{}")),
    sp.oo: s.Sign(text="∞"),
}
_ONE = s.Number(text="1")


def name_of(symbol: sp.Basic) -> Node:
    name = str(symbol.name)
    return plain_tree(name, [name.partition("_")[0]]) if name.isidentifier() else s.Word(text=name)


def tree_from(expr: sp.Basic) -> Node:
    """What has no counterpart is `Opaque`."""
    if expr in _LEAVES:
        return _LEAVES[expr]
    if isinstance(expr, sp.MatrixSymbol) or (
        expr.is_symbol and not isinstance(expr, MatrixElement | sp.Indexed)
    ):
        return name_of(expr)
    if is_moment(expr):
        return _moment(expr)
    if definition_of(expr):
        return tree_from(unfold(expr))
    if expr.func in SIGNS:
        return s.RelationChain(
            tree_from(expr.args[0]), s.Sign(text=SIGNS[expr.func]), tree_from(expr.args[1])
        )
    if expr.func in _WORDS:
        return _call(s.Word(text=_WORDS[expr.func]), *expr.args)
    if expr.func in _INFIXES:
        return s.Infix(*map(_closed, expr.args), text=_INFIXES[expr.func])
    build = next((build for kind, build in _BUILDERS if isinstance(expr, kind)), None)
    return build(expr) if build else s.Opaque(text=str(expr))


def _closed(expr: sp.Basic) -> Node:
    tree = tree_from(expr)
    is_open = s.Terms | s.Signed | s.Juxtaposed | s.Infix | s.RelationChain | s.Derivative | s.Big
    return s.Bracket(tree, text="()") if isinstance(tree, is_open) else tree


def _base(expr: sp.Basic) -> Node:
    tree = _closed(expr)
    return s.Bracket(tree, text="()") if isinstance(tree, s.Sup | s.Fraction) else tree


def _listed(items: list[Node]) -> Node:
    return s.Listed(*items, text=",") if items[1:] else items[0]


def _call(head: Node, *args: sp.Basic) -> Node:
    return s.Applied(head, s.Bracket(_listed([*map(tree_from, args)]), text="()"))


def _moment(expr: sp.Basic) -> Node:
    kind = type(expr).__name__.removesuffix("Matrix").removeprefix("Cross")
    if kind not in MOMENTS:
        return s.Opaque(text=str(expr))
    count = 1 + (kind == "Covariance")
    inner = _listed([*map(tree_from, expr.args[:count])])
    inner = s.Given(inner, tree_from(expr.args[count]), text="|") if expr.args[count:] else inner
    return s.Applied(s.Word(text=MOMENTS[kind]), s.Bracket(inner, text="()"))


def _number(number: sp.Expr) -> Node:
    number = as_typed(number) if number.is_Float else number
    top = s.Number(text=str(abs(number.p)))
    size = s.Fraction(top, s.Number(text=str(number.q))) if number.q > 1 else top
    return s.Signed(size, text="-") if number < 0 else size


def _product(expr: sp.Expr) -> Node:
    negative, number = split_sign(sp.Mul(*(each for each in expr.args if not each.is_Matrix)))
    factors = [*sp.Mul.make_args(number)] * (number != 1) + [f for f in expr.args if f.is_Matrix]
    parts = [*map(_closed, factors)] or [_ONE]
    product = s.Juxtaposed(*parts) if parts[1:] else parts[0]
    return s.Signed(product, text="-") if negative else product


def _sum(expr: sp.Expr) -> Node:
    return s.Terms(*sorted(map(tree_from, expr.args), key=lambda term: type(term) is s.Signed))


def _power(expr: sp.Expr) -> Node:
    base, exponent = expr.base, expr.exp
    if exponent.is_Rational and exponent < 0 and not base.is_Matrix:
        return s.Fraction(_ONE, tree_from(base**-exponent))
    above = tree_from(exponent)
    # A lone T would transpose.
    return s.Sup(_base(base), s.Bracket(above, text="{}") if above.text == "T" else above)


def _grid(matrix: sp.MatrixBase) -> Node:
    rows = (s.GridRow(*map(tree_from, row)) for row in matrix.tolist())
    return s.Bracket(s.Grid(*rows), text="()")


def _ones(expr: sp.OneMatrix) -> Node:
    left, right = (s.Sub(s.Marked(_ONE, text="bold"), tree_from(size)) for size in expr.shape)
    across = s.Sup(right, s.Sign(text="⊤"))
    parts = [left] * (expr.rows != 1) + [across] * (expr.cols != 1)
    return s.Juxtaposed(*parts) if parts[1:] else (*parts, _ONE)[0]


def _identity(expr: sp.Identity) -> Node:
    is_named = expr.rows.is_Integer or (expr.rows.is_Symbol and len(expr.rows.name) == 1)
    letter = s.Letter(text="I")
    return _ONE if expr.rows == 1 else s.Sub(letter, tree_from(expr.rows)) if is_named else letter


def _element(expr: MatrixElement) -> Node:
    """SymPy counts from 0."""
    matrix, *indices = expr.args
    if not all(
        each.is_Integer or each.name in "ijk" for index in indices for each in index.atoms()
    ):
        return s.Opaque(text=str(expr))
    inner = s.Bracket(tree_from(matrix), text="()")
    return (
        inner
        if matrix.shape == (1, 1)
        else s.Sub(inner, _listed([tree_from(k + 1) for k in indices]))
    )


def _derivative(expr: sp.Derivative) -> Node:
    if not all(count.is_Integer for _, count in expr.variable_count):
        return s.Opaque(text=str(expr))
    return s.Derivative(_closed(expr.expr), *map(tree_from, expr.variables), text="∂")


def _ranged(expr: sp.Sum | sp.Product) -> Node:
    body = _closed(expr.function)
    for index, low, high in expr.limits:
        below = s.RelationChain(tree_from(index), s.Sign(text="="), tree_from(low))
        body = s.Big(below, tree_from(high), body, text="∑" if type(expr) is sp.Sum else "∏")
    return body


def _function(expr: sp.Function) -> Node:
    name = "Γ" if expr.func is sp.gamma else expr.func.__name__
    is_letter = len(name) == 1 or (isinstance(expr, AppliedUndef) and not name[1:])
    return _call(s.Letter(text=name) if is_letter else s.Word(text=name), *expr.args)


_BUILDERS: list[tuple[type | tuple[type, ...], Callable[[sp.Expr], Node]]] = [
    ((sp.Rational, sp.Float), _number),
    (sp.Add, _sum),
    (sp.Mul, _product),
    ((sp.Pow, sp.MatPow), _power),
    (sp.Transpose, lambda expr: s.Sup(_base(expr.arg), s.Sign(text="⊤"))),
    (sp.Identity, _identity),
    (sp.ZeroMatrix, lambda expr: s.Number(text="0")),
    (sp.OneMatrix, _ones),
    (sp.MatrixBase, _grid),
    (sp.BlockMatrix, lambda expr: _grid(expr.blocks)),
    (MatrixElement, _element),
    (sp.Indexed, lambda e: s.Sub(name_of(e.base), _listed([*map(tree_from, e.indices)]))),
    (sp.Derivative, _derivative),
    ((sp.Sum, sp.Product), _ranged),
    # Bars around a matrix would be its determinant.
    (sp.Abs, lambda expr: s.Bracket(tree_from(expr.args[0]), text="||")),
    (sp.Function, _function),
]
