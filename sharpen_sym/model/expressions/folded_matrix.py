"""An author's name for a matrix. To SymPy it is a `MatrixSymbol`, so it stays folded."""

from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from sharpen_sym.model.expressions.definition import Definition


class FoldedMatrix(sp.MatrixSymbol):  # type: ignore[misc]
    def __new__(cls, name: Str, rows: sp.Expr, columns: sp.Expr, body: sp.Expr) -> "FoldedMatrix":
        folded: FoldedMatrix = sp.Basic.__new__(cls, name, rows, columns, body)
        return folded

    @property
    def body(self) -> sp.Expr:
        return self.args[3]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        """`Expectation` keeps only what has a random symbol."""
        return set(self.body.free_symbols)

    def doit(self, **hints: Any) -> "FoldedMatrix":
        return self

    def _eval_derivative(self, x: sp.Basic) -> sp.Expr:
        return self.body.diff(x)

    def _eval_derivative_matrix_lines(self, x: sp.Basic) -> Any:
        return self.body._eval_derivative_matrix_lines(x)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr:
        """At other values it is no longer what the name stands for."""
        return self.body.subs(old, new) if self.body.has(old) else self

    def _code(self, printer: Any) -> str:
        return f"({printer._print(self.body)})"

    _pythoncode = _lambdacode = _numpycode = _scipycode = _jaxcode = _code


@dataclass(frozen=True)
class MatrixDefinition(Definition):
    def __call__(self, *args: Any) -> sp.Expr:
        rows, columns = sp.Tuple(*self.body.shape)
        return FoldedMatrix(Str(self.name), rows, columns, self.body)


def opened_matrices(expr: sp.Basic) -> sp.Basic:
    while named := expr.atoms(FoldedMatrix):
        expr = expr.xreplace({each: each.body for each in named})
    return expr
