"""`Derivation`: a page of checked mathematics, with its printed numbers, errata and exports."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.utilities.iterables import iterable

from sharpen_sym.derivation.computed_steps import Calculus, Range, determinant, symmetric
from sharpen_sym.derivation.computing import by_scores
from sharpen_sym.derivation.estimation import Estimation
from sharpen_sym.derivation.inputs import (
    Conditions,
    Term,
    first_unknown,
    places_of,
    refuse_namesakes,
    rounded,
    variables_of,
)
from sharpen_sym.derivation.running import check_derivations
from sharpen_sym.errors import InputError
from sharpen_sym.report import notebook
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import Definition, unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Approx, Rounded, expression
from sharpen_sym.symbolic.sample import inputs_of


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


# A symbol with its values, or headings with whatever the table's formula takes for each.
Axis = tuple[sp.Symbol, Sequence[Term]] | Mapping[Any, Any]


def _headings(axis: Axis) -> dict[Any, Any]:
    if isinstance(axis, Mapping):
        return dict(axis)
    symbol, values = axis
    return {sp.Eq(symbol, value, evaluate=False): value for value in map(expression, values)}


class Derivation(Information, Estimation):
    """Building records claims, and `check()` or `sharpen-sym check FILE` judges them."""

    def printed(self, expr: Term, digits: str, *, at: str = "", name: str = "") -> None:
        """The source prints this number. `name` stands in for an expression too long to show."""
        relation = Approx(expression(expr), rounded(digits))
        refuse_namesakes(relation)
        self.entries.append(
            report.PrintedNumber(self._step(relation, Domain(), *places_of([digits])), at, name)
        )

    def measured(
        self, value: float, error: float, digits: str, *, name: str, method: str, at: str = ""
    ) -> None:
        """A printed number that your own code finds to be `value` ± `error`, by `method`.

        The checker cannot see that code, so the verdict is at best "tested".
        """
        interval = written.add(
            expression(float(value)), written.multiply(expression(2 * float(error)), Rounded("0"))
        )
        step = self._step(
            Approx(interval, rounded(digits)), Domain(), method=f"{method}, ± {error:.0e}"
        )
        self.entries.append(report.PrintedNumber(step, at, name))

    def table(
        self,
        title: str,
        formula: Callable[[Any, Any], Term],
        *,
        rows: Axis,
        columns: Axis,
        printed: Sequence[Sequence[str]],
        bound: str | None = None,
    ) -> None:
        """Cell (row, column) is printed as a rounding of `formula(row, column)`.

        With `bound` "≥" or "≤", reports also say where that holds only as rounded.
        """
        down, across = _headings(rows), _headings(columns)
        if [len(row) for row in printed] != [len(across)] * len(down):
            raise InputError(f"{title}: printed needs {len(down)} rows of {len(across)} numbers")
        if bound not in (None, "≥", "≤", ">=", "<="):
            raise InputError(f'{title}: bound must be "≥" or "≤", not {bound!r}')
        places = iter(places_of(digits for row in printed for digits in row))
        cells = tuple(
            tuple(
                self._step(
                    Approx(expression(formula(row, column)), rounded(digits)),
                    Domain(),
                    next(places),
                )
                for column, digits in zip(across.values(), line, strict=True)
            )
            for row, line in zip(down.values(), printed, strict=True)
        )
        sign = {">=": "≥", "<=": "≤"}.get(bound or "", bound)
        self.entries.append(report.Table(title, tuple(across), tuple(down), cells, sign))

    def erratum(
        self,
        subject: Term = None,
        *,
        printed: Term,
        corrected: Term,
        at: str,
        note: str = "",
        name: str = "",
        where: Conditions = (),
    ) -> None:
        """A fault of the source: it passes if the printed form fails and the corrected one holds.

        The two forms are formulas or printed numbers for `subject`; without one, relations.
        """

        def step(form: Term) -> report.Step:
            if subject is None:
                relation = self._relation(form)
            elif isinstance(form, str):
                relation = Approx(expression(subject), rounded(form))
            else:
                relation = sp.Eq(expression(subject), expression(form), evaluate=False)
            refuse_namesakes(relation)
            return self._step(relation, self._where(where))

        self.entries.append(
            report.Erratum(step(printed), step(corrected), at, " ".join(note.split()), name)
        )

    def figure(self, caption: str, draw: Callable[[Any], None]) -> None:
        """`draw` is called with Matplotlib axes, and only when the derivation is rendered."""
        self.entries.append(report.Figure(" ".join(caption.split()), draw))

    def export(
        self,
        name: str,
        expr: Term,
        args: Sequence[sp.Symbol] | None = None,
        *,
        where: Conditions = (),
        defaults: Mapping[str, float] | None = None,
        summary: str = "",
    ) -> None:
        """Offer a formula to `sharpen-sym export`, on the domain of its symbols."""
        formula = expression(expr)
        if first_unknown(formula):  # The step that failed already stops every export.
            return
        free = inputs_of(whole := unfold(formula))
        args = tuple(sp.Symbol(x) for x in free) if not args else tuple(args)
        if missing := set(free) - {arg.name for arg in args}:
            raise InputError(f"the export {name} also depends on {', '.join(sorted(missing))}")
        known = {arg.name for arg in args} | written.names(whole)
        known |= {f"{base.name}_i" for base in whole.atoms(sp.IndexedBase)}
        domain = (self.domain & self._where(where)).about(known)
        domain = domain.without(*domain.names - known)
        self.entries.append(
            report.ExportEntry(
                name,
                formula,
                args,
                domain,
                " ".join(summary.split()),
                {
                    name: value
                    for name, value in (defaults or {}).items()
                    if sp.Symbol(name) in args
                },
            )
        )

    def check(self, timeout: float = 30) -> report.CheckedDerivation:
        """Judge every step, on all cores. `timeout` is in seconds for each step."""
        return check_derivations([self], timeout)[-1]

    def _repr_html_(self) -> str:
        """In Jupyter, a derivation shows itself checked and typeset."""
        return notebook.as_html(self.check())

    def _html_of(self, entry: report.Entry) -> str:
        part = Derivation(self.title)
        part.notation, part._declared = self.notation, self._declared
        part.entries.append(entry)
        return notebook.as_html(part.check(), titled=False)
