"""Solutions and optima. One that has no closed form is defined as the root of its equation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import sympy as sp

from sharpen_sym.derivation import solving
from sharpen_sym.derivation.computed_steps import determinant
from sharpen_sym.derivation.inputs import Conditions, Term, Unknown, variables_of
from sharpen_sym.derivation.tidying import size
from sharpen_sym.derivation.vectors import Arrays
from sharpen_sym.errors import InputError
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root, expression
from sharpen_sym.symbolic.printing import as_text

Values = dict[sp.Symbol, sp.Expr]


class Estimation(Arrays):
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
        if not isinstance(x, sp.Symbol):
            raise InputError(f"solve takes one symbol to solve for, not {x}")
        sides, extra = (expression(left), expression(right)), self._where(where)
        equation = sp.Eq(*sides, evaluate=False)
        root = self._computed(solving.solution, written.subtract(*sides), extra, x, shown=equation)
        if isinstance(root, Unknown):
            return root
        if isinstance(root, Root):
            root = Root(written.subtract(*sides), *root.limits)
        # The root stays folded, so that the rows that check it read like the equation.
        earlier = list(self.entries)
        starred = self._named(x, root, "star")
        solved = written.substitute(equation, {x: starred})
        self._record(solved, extra, {x: starred}, reason=f"solve for {x}", label=label)
        self._record_membership({x: starred}, extra)
        found = starred if isinstance(root, Root) else root
        self._conclude("solution", equation, {x: found}, extra, earlier)
        return found

    def argmax(
        self,
        expr: Term,
        x: sp.Symbol | Sequence[sp.Symbol],
        *,
        local: bool = False,
        where: Conditions = (),
        label: str | None = None,
    ) -> Any:
        """Where the maximum over the domain of x lies; a tuple, for a tuple of variables.

        It passes only if that is proved. A `local` one needs only a zero gradient and a negative
        definite Hessian.
        """
        return self._optimise(expression(expr), x, sp.Le, local, self._where(where), label)

    def argmin(
        self,
        expr: Term,
        x: sp.Symbol | Sequence[sp.Symbol],
        *,
        local: bool = False,
        where: Conditions = (),
        label: str | None = None,
    ) -> Any:
        return self._optimise(expression(expr), x, sp.Ge, local, self._where(where), label)

    def _optimise(
        self,
        expr: sp.Expr,
        given: sp.Symbol | Sequence[sp.Symbol],
        head: type[sp.Basic],
        local: bool,
        where: Domain,
        label: str | None,
    ) -> Any:
        earlier, kind = list(self.entries), "maximum" if head is sp.Le else "minimum"
        if isinstance(given, sp.MatrixSymbol):
            found = self._optimise_vector(expr, given, head, where, label)
            self._conclude(kind, expr, {given: found}, where, earlier)
            return found
        variables = variables_of(given)
        for x in variables:
            if x.name in (self.domain & where).integers:
                raise InputError(f"{x} is an integer, and only real variables can be optimised")
        stages = self._one_by_one(expr, variables, head, local, where)
        if isinstance(stages, Unknown):
            best = dict.fromkeys(variables, stages)
        else:
            best = {x: stages[-1][x] for x in variables}
            if local:
                self._record_local(expr, best, head, where, label)
            else:
                self._record_global(expr, stages, head, where, label)
            self._record_membership(best, where)
            self._conclude("local " * local + kind, expr, best, where, earlier)
        return best[given] if isinstance(given, sp.Symbol) else tuple(best.values())

    def _one_by_one(
        self, expr: sp.Expr, variables: Sequence[sp.Symbol], head: type, local: bool, where: Domain
    ) -> list[Values] | Unknown:
        """Optimise each variable for fixed values of those that remain: the profile of `expr`."""
        stages: list[Values] = [{}]
        while remaining := [x for x in variables if x not in stages[-1]]:
            profile, roots = written.substitute(expr, stages[-1]), {}
            for x in remaining:
                how = (x, head, local, remaining == [x])
                value = self._computed(solving.optimum, profile, where, *how, without=stages[-1])
                if isinstance(value, Unknown):
                    return value
                if not isinstance(value, Root):
                    stages.append(_joined(stages[-1], x, value))
                    break
                roots[x] = value
            else:
                # Where the earlier variables are stationary, the profile has the partial slope.
                for x, root in roots.items():
                    later = remaining[remaining.index(x) + 1 :]
                    root = Root(written.substitute(root.function, stages[-1]), *root.limits)
                    stages.append(_joined(stages[-1], x, self._named(x, root, "hat", *later)))
        return stages

    def _record_global(
        self,
        expr: sp.Expr,
        stages: list[Values],
        head: type[sp.Basic],
        where: Domain,
        label: str | None,
    ) -> None:
        rows = []
        for before, after in pairwise(stages):
            *_, (x, value) = after.items()
            reason = f"the {'maximum' if head is sp.Le else 'minimum'} over {x}"
            reason += f" is at {as_text(value)}" if value.is_Atom else ""
            bound = written.build(head, [written.substitute(expr, at) for at in (before, after)])
            last = label if after is stages[-1] else None
            rows.append(
                self._step_at(bound, where, before, reason=reason, label=last, needs_proof=True)
            )
        self.entries.append(report.Calculation(rows, where))

    def _record_local(
        self, expr: sp.Expr, best: Values, head: type[sp.Basic], where: Domain, label: str | None
    ) -> None:
        def at_best(*along: sp.Symbol) -> sp.Expr:
            return written.At(sp.Derivative(expr, *along), [*best], [*best.values()])

        for x in best:
            self._record(
                sp.Eq(at_best(x), 0, evaluate=False), where, best, reason="it is stationary"
            )
        order = list(best)
        hessian = sp.Matrix(
            [[at_best(*sorted([x, y], key=order.index)) for x in order] for y in order]
        )
        kind = "maximum" if head is sp.Le else "minimum"
        for k in range(1, len(order) + 1):
            # Sylvester's criterion: the leading minors are positive, or alternate from negative.
            sign = sp.Lt if head is sp.Le and k % 2 else sp.Gt
            minor = written.build(sign, [determinant(hessian[:k, :k]), sp.S.Zero])
            if k < len(order):
                self._record(minor, where, best, reason="a leading minor of the Hessian")
            else:
                self._record(minor, where, best, reason=f"so it is a local {kind}", label=label)

    def _conclude(
        self,
        kind: str,
        subject: sp.Basic,
        found: Values,
        where: Domain,
        earlier: list[report.Entry],
    ) -> None:
        """Record the answer, for which all but the `earlier` entries are the grounds."""
        grounds = tuple(each for each in self.entries if not any(each is e for e in earlier))
        self.entries.append(report.Answer(kind, subject, found, where, grounds))

    def _named(self, x: sp.Symbol, value: sp.Expr, mark: str, *given: sp.Symbol) -> sp.Expr:
        """The value under the name of x with a mark, as a function of those `given`."""
        latex = self.notation.get(x.name)
        latex = latex and (rf"\hat{{{latex}}}" if mark == "hat" else f"{{{latex}}}^{{*}}")
        return self.define(f"{x.name}_{mark}", given, value, latex=latex)()

    def _record_membership(self, values: Values, where: Domain) -> None:
        domain = self.domain & where
        for condition in domain.conditions:
            needed = written.substitute(condition, values)
            if (
                needed is not condition
                and not _is_an_end_of_a_root(unfold(needed))
                and needed not in domain.conditions
                and written.evaluated(unfold(needed)) is not sp.true
            ):
                x = next(x for x in values if x.name in written.names(condition))
                self._record(needed, where, values, reason=f"it lies in the domain of {x}")

    def _record(self, relation: sp.Basic, where: Domain, values: Values, **details: Any) -> None:
        step = self._step_at(relation, where, values, **details)
        self.entries.append(report.Calculation([step], where.without(*map(str, values))))

    def _step_at(
        self, relation: sp.Basic, where: Domain, values: Values, **details: Any
    ) -> report.Step:
        """A step about these values, which the conditions on their variables must not restrict."""
        step = self._step(relation, where, **details)
        domain = step.claim.domain.without(*map(str, values))
        # A step about a root is claimed wherever that exists.
        domain = replace(domain, where_defined=unfold(relation).has(Root))
        return replace(step, claim=replace(step.claim, domain=domain))


def _joined(values: Values, x: sp.Symbol, value: sp.Expr) -> Values:
    earlier = {v: written.evaluated(written.substitute(e, {x: value})) for v, e in values.items()}
    return {v: min(e, sp.factor(e), key=size) for v, e in earlier.items()} | {x: value}


def _is_an_end_of_a_root(condition: sp.Basic) -> bool:
    """A root lies between its ends by definition."""
    if not isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return False
    low, high = condition.lts, condition.gts
    return (isinstance(high, Root) and high.limits[0][1] == low) or (
        isinstance(low, Root) and low.limits[0][2] == high
    )
