"""The class `Derivation`, with its methods for printed numbers, errata, figures and exports."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp

from sharpen_sym.derivation.chain import Information
from sharpen_sym.derivation.estimation import Estimation
from sharpen_sym.derivation.inputs import (
    Term,
    first_unknown,
    places_of,
    require_distinct_names,
    rounded,
)
from sharpen_sym.derivation.running import check_derivations
from sharpen_sym.errors import InputError
from sharpen_sym.expr.domains import Conditions
from sharpen_sym.report import notebook
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Approx, Rounded, expression
from sharpen_sym.symbolic.sample import inputs_of

# A symbol with its values, or headings with whatever the table's formula takes for each.
Axis = tuple[sp.Symbol, Sequence[Term]] | Mapping[Any, Any]


def _headings(axis: Axis) -> dict[Any, Any]:
    """Return each heading of an axis, with the value that the table's formula takes for it."""
    if isinstance(axis, Mapping):
        return dict(axis)
    symbol, values = axis
    return {sp.Eq(symbol, value, evaluate=False): value for value in map(expression, values)}


class Derivation(Information, Estimation):
    """A checked piece of mathematics.

    Its methods record claims, and `check()` or `sharpen-sym check FILE` judges them.
    """

    def printed(self, expr: Term, digits: str, *, at: str = "", name: str = "") -> None:
        """The source prints this number. `name` stands in for an expression too long to show."""
        relation = Approx(expression(expr), rounded(digits))
        require_distinct_names(relation)
        self.entries.append(
            report.PrintedNumber(self._step(relation, Domain(), *places_of([digits])), at, name)
        )

    def measured(
        self, value: float, error: float, digits: str, *, name: str, method: str, at: str = ""
    ) -> None:
        """A printed number that your own code finds to be `value` ± `error`, by `method`.

        The checker cannot see that code, so the verdict is at best "tested".
        """
        # Rounded("0") stands for the interval from -1/2 to 1/2.
        spread = written.multiply(expression(2 * float(error)), Rounded("0"))
        interval = written.add(expression(float(value)), spread)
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

        def cell(row: Any, column: Any, digits: str) -> report.Step:
            relation = Approx(expression(formula(row, column)), rounded(digits))
            return self._step(relation, Domain(), next(places))

        cells = tuple(
            tuple(cell(row, *pair) for pair in zip(across.values(), line, strict=True))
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
            require_distinct_names(relation)
            return self._step(relation, self._parse_domain(where))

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
        whole = unfold(formula)
        free = inputs_of(whole)
        args = tuple(args) if args else tuple(map(sp.Symbol, free))
        if missing := set(free) - {arg.name for arg in args}:
            raise InputError(f"the export {name} also depends on {', '.join(sorted(missing))}")
        known = {arg.name for arg in args} | written.names(whole)
        known |= {f"{base.name}_i" for base in whole.atoms(sp.IndexedBase)}
        domain = (self.domain & self._parse_domain(where)).about(known)
        domain = domain.without(*domain.names - known)
        defaults = {key: value for key, value in (defaults or {}).items() if sp.Symbol(key) in args}
        summary = " ".join(summary.split())
        self.entries.append(report.ExportEntry(name, formula, args, domain, summary, defaults))

    def check(self, timeout: float = 30) -> report.CheckedDerivation:
        """Judge every step, on all cores. `timeout` is in seconds for each step."""
        return check_derivations([self], timeout)[-1]

    def _repr_html_(self) -> str:
        """In Jupyter, a derivation shows itself checked and typeset."""
        return notebook.as_html(self.check())

    def _html_of(self, entry: report.Entry) -> str:
        """Check and typeset one entry by itself, for a notebook."""
        part = Derivation(self.title)
        part.notation, part._declared = self.notation, self._declared
        part.entries.append(entry)
        return notebook.as_html(part.check(), titled=False)
