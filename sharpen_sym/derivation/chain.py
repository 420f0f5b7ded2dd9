"""The methods of `Derivation` for chains of steps, and for the calculus that SymPy carries out.

`d.chain(a).eq(b).le(c)` records the two *rows* a = b and b <= c. Each is a *step*: a relation that
is checked later, under the declared conditions and those in `where`.

`Derivation` inherits `Calculations` (chains and claims), `Calculus` (integrals, derivatives and the
like) and `Information` (Fisher information). To add an operation, pass its unevaluated SymPy form
to `Calculus._carry_out`, as `integrate` does.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any, Self

import sympy as sp
from sympy.utilities.iterables import iterable

from sharpen_sym.derivation.base import CellRun, DerivationBase, current_run
from sharpen_sym.derivation.computing import closed_form, expansion, information_entry, matrix_form
from sharpen_sym.derivation.inputs import (
    Term,
    Unknown,
    object_claims,
    require_distinct_names,
    rounded,
    variables_of,
)
from sharpen_sym.errors import InputError
from sharpen_sym.expr.domains import Conditions
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import SIGNS, Approx, Proportional, expression
from sharpen_sym.symbolic.printing import as_text


class Chain:
    """Each method adds a row and returns the chain. `result` is the last right side."""

    def __init__(self, derivation: DerivationBase, start: Term, where: Domain) -> None:
        self._derivation, self._entry = derivation, report.Calculation([], where)
        self.result: sp.Expr = derivation._side(start, where)
        self._runs: list[CellRun | None] = []  # the notebook cell of each row

    def _sympy_(self) -> sp.Expr:
        return self.result

    def __repr__(self) -> str:
        links = [step.claim.relation for step in self._entry.rows]
        rows = (f"\n  {SIGNS[link.func]} {as_text(link.rhs)}" for link in links)
        return as_text(links[0].lhs if links else self.result) + "".join(rows)

    def _repr_html_(self) -> str | None:
        """In Jupyter, a chain shows itself checked and typeset."""
        return self._derivation._html_of(self._entry) if self._entry.rows else None

    def _add_row(
        self,
        relation_type: type[sp.Basic],
        right: Term,
        reason: str,
        label: str | None,
        *variables: sp.Symbol,
        computed: bool = False,
    ) -> Self:
        """Add the row `result relation right`. It is `computed` if SymPy found the right side."""
        if not isinstance(reason, str):
            raise InputError(f"the reason of a row must be text, not {reason!r}")
        self._undo_earlier_run()
        relation = written.build(
            relation_type,
            [self.result, self._derivation._side(right, self._entry.where), *variables],
        )
        require_distinct_names(relation)
        if relation_type is sp.Eq and relation.rhs == self.result and self._entry.rows:
            # The stated form is the one already reached, so only its words are new.
            last = self._entry.rows[-1]
            self._entry.rows[-1] = replace(
                last,
                reason=reason or last.reason,
                label=label or last.label,
                computed=computed and last.computed,
            )
            return self
        if not self._entry.rows:
            self._derivation.entries.append(self._entry)
        step = self._derivation._step(
            relation, self._entry.where, reason=reason, label=label, computed=computed
        )
        self._entry.rows.append(step)
        self._runs.append(current_run())
        self.result = relation.rhs
        return self

    def _undo_earlier_run(self) -> None:
        """If this notebook cell has run before, drop the rows from its first one on."""
        if not (run := current_run()):
            return
        for position, earlier in enumerate(self._runs):
            if run.repeats(earlier):
                self.result = self._entry.rows[position].claim.relation.lhs
                del self._entry.rows[position:], self._runs[position:]
                return

    def eq(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._add_row(sp.Eq, right, reason, label)

    def le(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._add_row(sp.Le, right, reason, label)

    def lt(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._add_row(sp.Lt, right, reason, label)

    def ge(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._add_row(sp.Ge, right, reason, label)

    def gt(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._add_row(sp.Gt, right, reason, label)

    def approx(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        """Equal to the printed digits: a string such as "1.65", or a formula with `rounded`."""
        return self._add_row(
            Approx, rounded(right) if isinstance(right, str) else right, reason, label
        )

    def proportional(
        self, right: Term, *variables: sp.Symbol | str, reason: str = "", label: str | None = None
    ) -> Self:
        """Equal up to a factor that depends on none of the variables. A reason may follow them."""
        if variables and isinstance(variables[-1], str):
            variables, reason = variables[:-1], variables[-1]
        symbols = sp.flatten(variables)
        if not symbols or not all(isinstance(each, sp.Symbol) for each in symbols):
            raise InputError(f"name the variables, as in .proportional(f, mu, s), not {symbols}")
        return self._add_row(Proportional, right, reason, label, *symbols)

    def compute(self, reason: str = "", *, label: str | None = None) -> Self:
        """Let SymPy open the definitions, do the calculus and simplify. The row is checked too."""
        task = matrix_form if self.result.has(sp.MatrixSymbol) else closed_form
        return self._compute(task, reason, label)

    def _compute(
        self, task: Callable[..., sp.Expr], reason: str, label: str | None, *args: Any
    ) -> Self:
        """Add a row whose right side `task` computes from the last one."""
        self._undo_earlier_run()
        found = self._derivation._run_task(task, self.result, self._entry.where, *args)
        if isinstance(found, Unknown):  # The rows that follow start from the same side.
            return self
        return self._add_row(sp.Eq, found, reason, label, computed=True)


class Calculations(DerivationBase):
    """The methods of `Derivation` that state calculations and claims."""

    def chain(self, start: Term, *, where: Conditions = ()) -> Chain:
        """Start a calculation, as in `d.chain(a).eq(b, "why").le(c, "why")`."""
        return Chain(self, start, self._parse_domain(where))

    def claim(
        self,
        relation: sp.Basic | str,
        reason: str = "",
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> None:
        """Record one relation: a SymPy one, or text such as "exp(x) >= 1 + x"."""
        if isinstance(relation, str) and self._claim_of_objects(relation, reason, where, label):
            return
        whole = self._relation(relation, where)
        for link in whole.args if isinstance(whole, sp.And) else [whole]:
            left, right, *variables = link.args  # Only a proportionality has variables.
            self.chain(left, where=where)._add_row(link.func, right, reason, label, *variables)

    def _claim_of_objects(
        self, text: str, reason: str, where: Conditions, label: str | None
    ) -> bool:
        """Record the text if it is about random variables or matrices. Return whether it is."""
        extra = self._parse_domain(where)
        domain, arrays = self.domain & extra, self._matrices | self._data
        claims = list(object_claims(text, domain, self._declared, self._defined, arrays))
        for each in claims:
            step = self._step(self._relation(each.relation), extra, reason=reason, label=label)
            step = replace(step, claim=replace(step.claim, objects=each))
            self.entries.append(report.Calculation([step], extra))
        return bool(claims)


# Steps that SymPy computes. Each returns its result, and records a claim that is checked.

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
