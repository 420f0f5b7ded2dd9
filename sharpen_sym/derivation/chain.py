"""A calculation: each row is a relation, a right side and a reason."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import sympy as sp

from sharpen_sym.derivation.computing import closed_form
from sharpen_sym.derivation.inputs import Conditions, Term, Unknown, refuse_namesakes, rounded
from sharpen_sym.derivation.matrix_forms import matrix_form
from sharpen_sym.derivation.notebook_cells import Run, current_run
from sharpen_sym.derivation.page import Page
from sharpen_sym.derivation.text_claims import object_claims
from sharpen_sym.errors import InputError
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import SIGNS, Approx, Proportional
from sharpen_sym.symbolic.printing import as_text


class Chain:
    """Each method adds a row and returns the chain. `result` is the last right side."""

    def __init__(self, page: Page, start: Term, where: Domain) -> None:
        self._page, self._entry = page, report.Calculation([], where)
        self.result: sp.Expr = page._side(start, where)
        self._runs: list[Run | None] = []  # the notebook cell of each row

    def _sympy_(self) -> sp.Expr:
        return self.result

    def __repr__(self) -> str:
        links = [step.claim.relation for step in self._entry.rows]
        rows = (f"\n  {SIGNS[link.func]} {as_text(link.rhs)}" for link in links)
        return as_text(links[0].lhs if links else self.result) + "".join(rows)

    def _repr_html_(self) -> str | None:
        """In Jupyter, a chain shows itself checked and typeset."""
        return self._page._html_of(self._entry) if self._entry.rows else None

    def _row(
        self,
        head: type[sp.Basic],
        right: Term,
        reason: str,
        label: str | None,
        *more: sp.Symbol,
        computed: bool = False,
    ) -> Self:
        if not isinstance(reason, str):
            raise InputError(f"the reason of a row must be text, not {reason!r}")
        self._take_back_an_earlier_run()
        relation = written.build(
            head, [self.result, self._page._side(right, self._entry.where), *more]
        )
        refuse_namesakes(relation)
        if head is sp.Eq and relation.rhs == self.result and self._entry.rows:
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
            self._page.entries.append(self._entry)
        step = self._page._step(
            relation, self._entry.where, reason=reason, label=label, computed=computed
        )
        self._entry.rows.append(step)
        self._runs.append(current_run())
        self.result = relation.rhs
        return self

    def _take_back_an_earlier_run(self) -> None:
        """A cell that is run again starts where it started before."""
        if run := current_run():
            for place in [k for k, earlier in enumerate(self._runs) if run.repeats(earlier)][:1]:
                self.result = self._entry.rows[place].claim.relation.lhs
                del self._entry.rows[place:], self._runs[place:]

    def eq(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._row(sp.Eq, right, reason, label)

    def le(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._row(sp.Le, right, reason, label)

    def lt(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._row(sp.Lt, right, reason, label)

    def ge(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._row(sp.Ge, right, reason, label)

    def gt(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        return self._row(sp.Gt, right, reason, label)

    def approx(self, right: Term, reason: str = "", *, label: str | None = None) -> Self:
        """Equal to the printed digits: a string such as "1.65", or a formula with `rounded`."""
        return self._row(Approx, rounded(right) if isinstance(right, str) else right, reason, label)

    def proportional(
        self, right: Term, *variables: sp.Symbol | str, reason: str = "", label: str | None = None
    ) -> Self:
        """Equal up to a factor that depends on none of the variables. A reason may follow them."""
        if variables and isinstance(variables[-1], str):
            variables, reason = variables[:-1], variables[-1]
        symbols = sp.flatten(variables)
        if not symbols or not all(isinstance(each, sp.Symbol) for each in symbols):
            raise InputError(f"name the variables, as in .proportional(f, mu, s), not {symbols}")
        return self._row(Proportional, right, reason, label, *symbols)

    def compute(self, reason: str = "", *, label: str | None = None) -> Self:
        """Let SymPy open the definitions, do the calculus and simplify. The row is checked too."""
        task = matrix_form if self.result.has(sp.MatrixSymbol) else closed_form
        return self._compute(task, reason, label)

    def _compute(
        self, task: Callable[..., sp.Expr], reason: str, label: str | None, *args: Any
    ) -> Self:
        self._take_back_an_earlier_run()
        found = self._page._computed(task, self.result, self._entry.where, *args)
        if isinstance(found, Unknown):  # The rows that follow start from the same side.
            return self
        return self._row(sp.Eq, found, reason, label, computed=True)


class Calculations(Page):
    def chain(self, start: Term, *, where: Conditions = ()) -> Chain:
        """Start a calculation, as in `d.chain(a).eq(b, "why").le(c, "why")`."""
        return Chain(self, start, self._where(where))

    def claim(
        self,
        relation: sp.Basic | str,
        reason: str = "",
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> None:
        """One relation: a SymPy one, or text such as "exp(x) >= 1 + x"."""
        if isinstance(relation, str) and self._claim_of_objects(relation, reason, where, label):
            return
        whole = self._relation(relation)
        for link in whole.args if isinstance(whole, sp.And) else [whole]:
            self.chain(link.lhs, where=where)._row(
                link.func, link.rhs, reason, label, *link.args[2:]
            )

    def _claim_of_objects(
        self, text: str, reason: str, where: Conditions, label: str | None
    ) -> bool:
        """Record the text, if it speaks of random variables or matrices."""
        extra = self._where(where)
        domain, arrays = self.domain & extra, self._matrices | self._data
        claims = list(object_claims(text, domain, self._declared, self._defined, arrays))
        for each in claims:
            step = self._step(self._relation(each.relation), extra, reason=reason, label=label)
            step = replace(step, claim=replace(step.claim, objects=each))
            self.entries.append(report.Calculation([step], extra))
        return bool(claims)
