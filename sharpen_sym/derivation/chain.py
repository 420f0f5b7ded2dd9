"""A calculation: each row is a relation, a right side and a reason."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import sympy as sp

from sharpen_sym.derivation.base import CellRun, DerivationBase, current_run
from sharpen_sym.derivation.computing import closed_form
from sharpen_sym.derivation.inputs import Term, Unknown, require_distinct_names, rounded
from sharpen_sym.derivation.matrix_forms import matrix_form
from sharpen_sym.derivation.text_claims import object_claims
from sharpen_sym.errors import InputError
from sharpen_sym.expr.domains import Conditions
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import SIGNS, Approx, Proportional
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
        whole = self._relation(relation)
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
