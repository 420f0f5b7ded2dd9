"""Fisher's information, and the variances that follow from it."""

from collections.abc import Sequence

import sympy as sp
from sympy.utilities.iterables import iterable

from sharpen_sym.authoring.candidates.means import by_scores
from sharpen_sym.authoring.computed_steps import Calculus, Range, determinant, symmetric
from sharpen_sym.authoring.inputs import Conditions, Term, variables_of
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.expressions import written
from sharpen_sym.model.expressions.definition import Definition
from sharpen_sym.model.expressions.relations import expression


class Information(Calculus):
    def information(
        self,
        density: Term,
        parameters: sp.Symbol | Sequence[sp.Symbol],
        over: sp.Symbol | Range,
        *,
        discrete: bool = False,
        where: Conditions = (),
    ) -> sp.Expr | sp.ImmutableMatrix:
        """Of one observation: the mean of minus the Hessian of the log density.

        A mean without a closed form stays an integral, or with `discrete` a sum.
        """
        f, variables = expression(density), variables_of(parameters)
        limits = sp.Tuple(*over) if isinstance(over, tuple) else sp.Tuple(over, -sp.oo, sp.oo)

        if len(limits) != 3 or not limits[0].is_Symbol:
            raise InputError(f"give the observation as x or as (x, low, high), not {over}")

        def entry(x: sp.Symbol, y: sp.Symbol) -> sp.Expr:
            curvature = written.multiply(f, sp.Derivative(sp.log(f), x, y))
            mean = written.build(sp.Sum if discrete else sp.Integral, [curvature, limits])
            chain = self.chain(written.negate(mean), where=where)
            found = chain._compute(by_scores, "", None, variables, f).result
            # Under a name, a series or an integral has code in `lambdify`.
            return _folded("I", found, "I_{#1 #2}", x, y) if found.has(mean.func) else found

        found = symmetric(variables, entry)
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
        slopes = sp.Matrix([sp.Derivative(g, x) for x in variables])
        bordered = sp.Matrix([[matrix, slopes], [slopes.T, sp.zeros(1)]])
        body = written.negate(written.divide(determinant(bordered), determinant(matrix)))
        variance = _folded("avar", body, r"\operatorname{avar}(#1)", g)
        return self._carry_out(variance, "by the delta method", where, label)


def _folded(name: str, body: sp.Expr, latex: str, *shown: sp.Expr) -> sp.Expr:
    """The body under a customary name, whose arguments are there only to be shown."""
    unused = sp.symbols(f"shown*:{len(shown)}")
    return Definition.of(name, unused, body, latex)(*shown)
