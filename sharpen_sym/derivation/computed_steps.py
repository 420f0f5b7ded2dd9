"""Steps that SymPy computes. Each returns its result, and records a claim that is checked."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import sympy as sp
from sympy.utilities.iterables import iterable

from sharpen_sym.derivation.chain import Calculations
from sharpen_sym.derivation.computing import expansion, information_entry
from sharpen_sym.derivation.inputs import Term, variables_of
from sharpen_sym.errors import InputError
from sharpen_sym.expr.domains import Conditions
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.nodes import expression

Range = tuple[sp.Symbol, Term, Term]


def entropy(density: Term, over: sp.Symbol | Range, *, discrete: bool = False) -> sp.Expr:
    """The integral or sum of -f ln f, unevaluated; by default over the whole line."""
    f = expression(density)
    limits = over if isinstance(over, tuple) else (over, -sp.oo, sp.oo)
    return -(sp.Sum if discrete else sp.Integral)(f * sp.log(f), limits)


def symmetric_matrix(
    variables: Sequence[sp.Symbol], entry: Callable[[sp.Symbol, sp.Symbol], sp.Expr]
) -> sp.ImmutableMatrix:
    """Build a symmetric matrix. `entry` is called once for each pair, on or above the diagonal."""
    upper = {frozenset(pair): entry(*pair) for pair in combinations_with_replacement(variables, 2)}
    return sp.ImmutableMatrix([[upper[frozenset([x, y])] for y in variables] for x in variables])


def determinant(matrix: sp.Matrix) -> sp.Expr:
    """Return the determinant multiplied out, with its entries not simplified."""
    symbols = {entry: sp.Dummy() for entry in matrix if entry != 0}
    expanded = matrix.applyfunc(lambda entry: symbols.get(entry, 0)).det(method="laplace")
    return written.substitute(expanded, {symbol: entry for entry, symbol in symbols.items()})


class Calculus(Calculations):
    """The methods of `Derivation` that integrate, differentiate, sum and expand."""

    def integrate(
        self, expr: Term, *over: Range, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        """Integrate over ranges (x, low, high), of which the innermost comes first."""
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
        """Return a column. Each derivative is a step; in a vector symbol, all are one step."""
        if isinstance(variables, sp.MatrixSymbol):
            return self._carry_out(sp.Derivative(expression(expr), variables), "", where, None)
        partials = (sp.Derivative(expression(expr), x) for x in variables_of(variables))
        return sp.ImmutableMatrix([self._carry_out(each, "", where, None) for each in partials])

    def hessian(
        self, expr: Term, variables: Sequence[sp.Symbol], *, where: Conditions = ()
    ) -> sp.ImmutableMatrix:
        """Each second derivative on or above the diagonal is a step."""
        if isinstance(variables, sp.MatrixSymbol):
            return self._carry_out(sp.Derivative(expression(expr), (variables, 2)), "", where, None)
        return symmetric_matrix(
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
        """Record the step `expr = result`, and return the result that SymPy computes."""
        return self.chain(expr, where=where).compute(reason, label=label).result


class Information(Calculus):
    """The methods of `Derivation` for Fisher information and large-sample variances."""

    def information(
        self,
        density: Term,
        parameters: sp.Symbol | Sequence[sp.Symbol],
        over: sp.Symbol | Range,
        *,
        discrete: bool = False,
        where: Conditions = (),
    ) -> sp.Expr | sp.ImmutableMatrix:
        """Return the Fisher information of one observation: minus the mean Hessian of ln f.

        A mean without a closed form stays an integral, or with `discrete` a sum.
        """
        f, variables = expression(density), variables_of(parameters)
        limits = sp.Tuple(*over) if isinstance(over, tuple) else sp.Tuple(over, -sp.oo, sp.oo)

        if len(limits) != 3 or not limits[0].is_Symbol:
            raise InputError(f"give the observation as x or as (x, low, high), not {over}")

        def entry(x: sp.Symbol, y: sp.Symbol) -> sp.Expr:
            integrand = written.multiply(f, sp.Derivative(sp.log(f), x, y))
            mean = written.build(sp.Sum if discrete else sp.Integral, [integrand, limits])
            chain = self.chain(written.negate(mean), where=where)
            found = chain._compute(information_entry, "", None, variables, f).result
            # Under a name, a series or an integral has code in `lambdify`.
            return _named_call("I", found, "I_{#1 #2}", x, y) if found.has(mean.func) else found

        found = symmetric_matrix(variables, entry)
        return found[0] if isinstance(parameters, sp.Symbol) else found

    def delta_method(
        self,
        quantity: Term,
        parameters: sp.Symbol | Sequence[sp.Symbol],
        information: Term,
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        """The large-sample variance ∇gᵀ I⁻¹ ∇g of g at the estimate, for the sample's I."""
        g, variables = expression(quantity), variables_of(parameters)
        matrix = sp.Matrix(information if iterable(information) else [expression(information)])
        if matrix.shape != (len(variables),) * 2:
            shapes = f"{len(variables)} by {len(variables)}, not {matrix.rows} by {matrix.cols}"
            raise InputError(f"the information must be {shapes}")
        gradient = sp.Matrix([sp.Derivative(g, x) for x in variables])
        # For the matrix bordered by the gradient, det = -det(I) ∇gᵀ I⁻¹ ∇g.
        bordered = sp.Matrix([[matrix, gradient], [gradient.T, sp.zeros(1)]])
        body = written.negate(written.divide(determinant(bordered), determinant(matrix)))
        variance = _named_call("avar", body, r"\operatorname{avar}(#1)", g)
        return self._carry_out(variance, "by the delta method", where, label)


def _named_call(name: str, body: sp.Expr, latex: str, *shown: sp.Expr) -> sp.Expr:
    """Return the body under a customary name, whose arguments are there only to be shown."""
    unused = sp.symbols(f"shown*:{len(shown)}")
    return Definition.of(name, unused, body, latex)(*shown)
