"""Steps that SymPy computes. Each returns its result, and records a claim that is checked."""

from dataclasses import replace
from typing import Any

import sympy as sp

from sharpen_sym.authoring.inputs import Conditions, Term
from sharpen_sym.authoring.page import Page
from sharpen_sym.model import report, written
from sharpen_sym.model.definition import unfold
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.errors import InputError
from sharpen_sym.model.printing import as_text
from sharpen_sym.model.relations import expression

Range = tuple[sp.Symbol, Term, Term]


def entropy(density: Term, over: sp.Symbol | Range, *, discrete: bool = False) -> sp.Expr:
    """The integral or sum of -f ln f, unevaluated; by default over the whole line."""
    f = expression(density)
    limits = over if isinstance(over, tuple) else (over, -sp.oo, sp.oo)
    return -(sp.Sum if discrete else sp.Integral)(f * sp.log(f), limits)


class Calculus(Page):
    def integrate(
        self, expr: Term, over: Range, *, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        return self._carry_out(sp.Integral(expression(expr), over), "integrate", where, label)

    def sum(
        self, expr: Term, over: Range, *, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        return self._carry_out(sp.Sum(expression(expr), over), "sum", where, label)

    def differentiate(
        self,
        expr: Term,
        x: sp.Symbol,
        order: int = 1,
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        return self._carry_out(
            sp.Derivative(expression(expr), (x, order)), "differentiate", where, label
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
            sp.Limit(expression(expr), x, expression(to), side), "take the limit", where, label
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

    def solve(
        self,
        left: Term,
        right: Term,
        x: sp.Symbol,
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        """The x in its domain at which left = right. That it is the only one is not checked."""
        equation, extra = (
            sp.Eq(expression(left), expression(right), evaluate=False),
            self._where(where),
        )
        root = self._computed("solution", equation, x, where=extra)
        # The root stays folded, so that the rows that check it read like the equation.
        starred = self.define(
            f"{x.name}_star",
            root,
            latex=self.notation.get(x.name) and f"{{{self.notation[x.name]}}}^{{*}}",
        )
        solved = written.substitute(equation, {x: starred})
        self._record(solved, extra, x, reason=f"solve for {x}", label=label)
        self._record_membership(x, starred, extra)
        return root

    def argmax(
        self, expr: Term, x: sp.Symbol, *, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        """Where the maximum over the domain of x lies. It passes only if that is proved."""
        return self._optimise(expression(expr), x, sp.Le, self._where(where), label)

    def argmin(
        self, expr: Term, x: sp.Symbol, *, where: Conditions = (), label: str | None = None
    ) -> sp.Expr:
        return self._optimise(expression(expr), x, sp.Ge, self._where(where), label)

    def _optimise(
        self, expr: sp.Expr, x: sp.Symbol, head: type[sp.Basic], where: Domain, label: str | None
    ) -> sp.Expr:
        if x.name in (self.domain & where).integers:
            raise InputError(f"{x} is an integer, and only real variables can be optimised")
        best = self._computed("optimum", expr, x, where=where, extra=(head,))
        bound = written.build(head, [expr, written.substitute(expr, {x: best})])
        reason = f"the {'maximum' if head is sp.Le else 'minimum'} over {x}"
        reason += f" is at {as_text(best)}" if best.is_Atom else ""
        step = self._step(bound, where, reason=reason, label=label, needs_proof=True)
        self.entries.append(report.Chain([step], where))
        self._record_membership(x, best, where)
        return best

    def _record_membership(self, x: sp.Symbol, value: sp.Expr, where: Domain) -> None:
        domain = self.domain & where
        for condition in domain.conditions:
            needed = written.substitute(condition, {x: value})
            if (
                needed is not condition
                and needed not in domain.conditions
                and written.evaluated(unfold(needed)) is not sp.true
            ):
                self._record(needed, where, x, reason=f"it lies in the domain of {x}")

    def _record(self, relation: sp.Basic, where: Domain, x: sp.Symbol, **details: Any) -> None:
        """A step about a value of x, which the conditions on x itself must not restrict."""
        step = self._step(relation, where, **details)
        claim = replace(step.claim, domain=step.claim.domain.without(x.name))
        self.entries.append(report.Chain([replace(step, claim=claim)], where.without(x.name)))
