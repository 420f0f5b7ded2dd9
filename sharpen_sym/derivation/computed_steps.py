"""Steps that SymPy computes. Each returns its result, and records a claim that is checked."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import sympy as sp

from sharpen_sym.derivation.chain import Calculations
from sharpen_sym.derivation.computing import expansion
from sharpen_sym.derivation.inputs import Conditions, Term, variables_of
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.nodes import expression

Range = tuple[sp.Symbol, Term, Term]


def entropy(density: Term, over: sp.Symbol | Range, *, discrete: bool = False) -> sp.Expr:
    """The integral or sum of -f ln f, unevaluated; by default over the whole line."""
    f = expression(density)
    limits = over if isinstance(over, tuple) else (over, -sp.oo, sp.oo)
    return -(sp.Sum if discrete else sp.Integral)(f * sp.log(f), limits)


def symmetric(
    variables: Sequence[sp.Symbol], entry: Callable[[sp.Symbol, sp.Symbol], sp.Expr]
) -> sp.ImmutableMatrix:
    upper = {frozenset(pair): entry(*pair) for pair in combinations_with_replacement(variables, 2)}
    return sp.ImmutableMatrix([[upper[frozenset([x, y])] for y in variables] for x in variables])


def determinant(matrix: sp.Matrix) -> sp.Expr:
    """Multiplied out, with its entries as they stand."""
    symbols = {entry: sp.Dummy() for entry in matrix if entry != 0}
    expanded = matrix.applyfunc(lambda entry: symbols.get(entry, 0)).det(method="laplace")
    return written.substitute(expanded, {symbol: entry for entry, symbol in symbols.items()})


class Calculus(Calculations):
    def integrate(
        self, expr: Term, *over: Range, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        """The innermost range comes first."""
        return self._carry_out(sp.Integral(expression(expr), *over), "", where, label)

    def series(
        self,
        expr: Term,
        x: sp.Symbol,
        at: Term = 0,
        order: int = 3,
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        """The expansion with its O(...), which `removeO()` drops."""
        chain = self.chain(expr, where=where)
        return chain._compute(expansion, "", label, x, expression(at), order).result

    def sum(
        self, expr: Term, over: Range, *, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        return self._carry_out(sp.Sum(expression(expr), over), "", where, label)

    def differentiate(
        self,
        expr: Term,
        x: sp.Symbol,
        order: int = 1,
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        return self._carry_out(sp.Derivative(expression(expr), (x, order)), "", where, label)

    def gradient(
        self, expr: Term, variables: Sequence[sp.Symbol], *, where: Conditions = ()
    ) -> sp.ImmutableMatrix:
        """A column. Each derivative is a step; in a vector of any length, they are one step."""
        if isinstance(variables, sp.MatrixSymbol):
            return self._carry_out(sp.Derivative(expression(expr), variables), "", where, None)
        slopes = (sp.Derivative(expression(expr), x) for x in variables_of(variables))
        return sp.ImmutableMatrix([self._carry_out(slope, "", where, None) for slope in slopes])

    def hessian(
        self, expr: Term, variables: Sequence[sp.Symbol], *, where: Conditions = ()
    ) -> sp.ImmutableMatrix:
        """Each second derivative on or above the diagonal is a step."""
        if isinstance(variables, sp.MatrixSymbol):
            return self._carry_out(sp.Derivative(expression(expr), (variables, 2)), "", where, None)
        return symmetric(
            variables_of(variables),
            lambda x, y: self._carry_out(sp.Derivative(expression(expr), x, y), "", where, None),
        )

    def limit(
        self,
        expr: Term,
        x: sp.Symbol,
        to: Term,
        side: str = "+-",
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        """`side` is "+" for a limit from above, and "-" for one from below."""
        return self._carry_out(
            sp.Limit(expression(expr), x, expression(to), side), "", where, label
        )

    def entropy(
        self,
        density: Term,
        over: sp.Symbol | Range,
        *,
        discrete: bool = False,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        """The entropy of a density, or with `discrete` of a mass function, in nats."""
        return self._carry_out(
            entropy(density, over, discrete=discrete), "the entropy", where, label
        )

    def _carry_out(
        self, expr: sp.Expr, reason: str, where: Conditions, label: str | None
    ) -> sp.Expr:
        return self.chain(expr, where=where).compute(reason, label=label).result
