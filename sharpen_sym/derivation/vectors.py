"""Vectors and matrices of any size, and the steps that are taken in a vector."""

import sympy as sp

from sharpen_sym.derivation.inputs import Term, Unknown
from sharpen_sym.derivation.matrix_forms import vertex
from sharpen_sym.derivation.page import Page
from sharpen_sym.derivation.running import started
from sharpen_sym.errors import InputError
from sharpen_sym.expr.wording import assumptions_in
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import expression

_GLANCE_SECONDS = 5  # for a counterexample, before the stationary point is handed out


class Arrays(Page):
    def matrix(
        self, name: str, rows: Term, columns: Term, *traits: str, latex: str | None = None
    ) -> sp.MatrixSymbol:
        """As in `d.matrix("S", n, n, "positive definite")`."""
        self.symbol(name, latex=latex)
        self._arrays.add(name)
        said = tuple(f"{name} {each}" for each in traits)
        for each in said:
            assumptions_in(each, [name])
        self._declared[name] = Domain(objects=said)
        return sp.MatrixSymbol(name, expression(rows), expression(columns))

    def vector(
        self, name: str, length: Term, *traits: str, latex: str | None = None
    ) -> sp.MatrixSymbol:
        return self.matrix(name, length, 1, *traits, latex=latex)

    def random_vector(
        self,
        name: str,
        length: Term,
        *traits: str,
        mean: Term = None,
        variance: Term = None,
        latex: str | None = None,
    ) -> sp.MatrixSymbol:
        """It may have any law with these moments, and depend on every other unless a trait says."""
        from sympy.stats import Expectation, Variance
        from sympy.stats.rv import RandomMatrixSymbol

        vector = RandomMatrixSymbol(name, *self.vector(name, length, *traits, latex=latex).shape)
        moments = []
        for what, moment, given in (("mean", Expectation, mean), ("variance", Variance, variance)):
            if given is not None:
                left = moment(vector)
                value = sp.ZeroMatrix(*left.shape) if given == 0 else expression(given)
                if getattr(value, "shape", None) != left.shape:
                    raise InputError(f"the {what} of {name} must be {left.rows} by {left.cols}")
                moments.append(sp.Eq(left, value, evaluate=False))
        self._declared[name] &= Domain(objects=tuple(moments))
        return vector

    def _optimise_vector(
        self,
        expr: sp.Expr,
        x: sp.MatrixSymbol,
        head: type[sp.Basic],
        where: Domain,
        label: str | None,
    ) -> sp.Expr:
        """Of a quadratic. It is compared with every other x, but that is only tested."""
        best = self._computed(vertex, expr, where, x)
        if isinstance(best, Unknown):
            return best
        kind = "maximum" if head is sp.Le else "minimum"
        bound = written.build(head, [expr, expr.subs(x, best)])
        if (glance := started(self._step(bound, where), _GLANCE_SECONDS)()).witness:
            problem = f"the stationary point over {x} is no {kind}: the Hessian must be definite"
            return self._failed(expr, where, f"{problem}; it fails at {glance.witness.where}")
        latex = self.notation.get(x.name)
        named = self.define(f"{x.name}_hat", best, latex=latex and rf"\hat{{{latex}}}", label=label)
        bound = written.build(head, [expr, expr.subs(x, named)])
        reason = f"the {kind} over {x}"
        self.entries.append(report.Calculation([self._step(bound, where, reason=reason)], where))
        return named
