"""The methods of `Derivation` for vectors and matrices, and for solutions and optima.

SymPy finds a candidate, and the `_record...` methods add *steps*: relations that are checked later.
For a maximum of f(a, b), a *stage* holds the values found so far: {}, then {a: a(b)}, then both.
The steps are then f(a, b) <= f(a(b), b) <= f at the optimum. The *profile* is f at a stage.

`where` holds extra conditions on the symbols. A `Root` is the solution of an equation that has no
closed form. An `Unknown` stands for a result that SymPy failed to compute.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import sympy as sp

from sharpen_sym.derivation import solving
from sharpen_sym.derivation.base import DerivationBase
from sharpen_sym.derivation.chain import determinant
from sharpen_sym.derivation.computing import size, vertex
from sharpen_sym.derivation.inputs import Term, Unknown, variables_of
from sharpen_sym.derivation.running import start_check
from sharpen_sym.errors import InputError
from sharpen_sym.expr.assumptions import assumptions_in
from sharpen_sym.expr.domains import Conditions
from sharpen_sym.results import report
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root, expression
from sharpen_sym.symbolic.printing import as_text

_QUICK_CHECK_SECONDS = 5  # for a counterexample, before the stationary point is handed out


class Arrays(DerivationBase):
    """The methods of `Derivation` for vectors and matrices of any size."""

    def matrix(
        self, name: str, rows: Term, columns: Term, *traits: str, latex: str | None = None
    ) -> sp.MatrixSymbol:
        """Declare a matrix, as in `d.matrix("S", n, n, "positive definite")`."""
        self.symbol(name, latex=latex)
        self._arrays.add(name)
        assumptions = tuple(f"{name} {each}" for each in traits)
        for each in assumptions:
            assumptions_in(each, [name])
        self._declared[name] = Domain(objects=assumptions)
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
        """Declare a vector that may have any distribution with these moments.

        It may depend on every other, unless a trait says otherwise.
        """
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
        relation_type: type[sp.Basic],
        where: Domain,
        label: str | None,
    ) -> sp.Expr:
        """Optimise a quadratic in x. That no other x is better is tested, and not proved."""
        best = self._run_task(vertex, expr, where, x)
        if isinstance(best, Unknown):
            return best
        kind = solving.optimum_name(relation_type)
        bound = written.build(relation_type, [expr, expr.subs(x, best)])
        wait_for_verdict = start_check(self._step(bound, where), _QUICK_CHECK_SECONDS)
        if witness := wait_for_verdict().witness:
            problem = f"the stationary point over {x} is no {kind}: the Hessian must be definite"
            return self._record_failure(expr, where, f"{problem}; it fails at {witness.where}")
        latex = self.notation.get(x.name)
        named = self.define(f"{x.name}_hat", best, latex=latex and rf"\hat{{{latex}}}", label=label)
        bound = written.build(relation_type, [expr, expr.subs(x, named)])
        reason = f"the {kind} over {x}"
        self.entries.append(report.Calculation([self._step(bound, where, reason=reason)], where))
        return named


Values = dict[sp.Symbol, sp.Expr]


class Estimation(Arrays):
    """The methods of `Derivation` that solve and optimise.

    A result that has no closed form is defined as the root of its equation.
    """

    def solve(
        self,
        left: Term,
        right: Term,
        x: sp.Symbol,
        *,
        where: Conditions = (),
        label: str | None = None,
    ) -> sp.Expr:
        """Return the x in its domain at which left = right. Uniqueness is not checked."""
        if not isinstance(x, sp.Symbol):
            raise InputError(f"solve takes one symbol to solve for, not {x}")
        sides, extra = (expression(left), expression(right)), self._parse_domain(where)
        equation = sp.Eq(*sides, evaluate=False)
        root = self._run_task(solving.solution, written.subtract(*sides), extra, x, shown=equation)
        if isinstance(root, Unknown):
            return root
        if isinstance(root, Root):
            root = Root(written.subtract(*sides), *root.limits)
        # The root stays folded, so that the rows that check it read like the equation.
        earlier = list(self.entries)
        starred = self._define_marked(x, root, "star")
        solved = written.substitute(equation, {x: starred})
        self._record(solved, extra, {x: starred}, reason=f"solve for {x}", label=label)
        self._record_membership({x: starred}, extra)
        found = starred if isinstance(root, Root) else root
        self._record_answer("solution", equation, {x: found}, extra, earlier)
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
        return self._optimise(expression(expr), x, sp.Le, local, self._parse_domain(where), label)

    def argmin(
        self,
        expr: Term,
        x: sp.Symbol | Sequence[sp.Symbol],
        *,
        local: bool = False,
        where: Conditions = (),
        label: str | None = None,
    ) -> Any:
        """Like `argmax`, for a minimum."""
        return self._optimise(expression(expr), x, sp.Ge, local, self._parse_domain(where), label)

    def _optimise(
        self,
        expr: sp.Expr,
        given: sp.Symbol | Sequence[sp.Symbol],
        relation_type: type[sp.Basic],
        local: bool,
        where: Domain,
        label: str | None,
    ) -> Any:
        """`relation_type` relates `expr` to its optimum: ≤ for a maximum, ≥ for a minimum."""
        earlier, kind = list(self.entries), solving.optimum_name(relation_type)
        if isinstance(given, sp.MatrixSymbol):
            found = self._optimise_vector(expr, given, relation_type, where, label)
            self._record_answer(kind, expr, {given: found}, where, earlier)
            return found
        variables = variables_of(given)
        for x in variables:
            if x.name in (self.domain & where).integers:
                raise InputError(f"{x} is an integer, and only real variables can be optimised")
        stages = self._optimise_in_turn(expr, variables, relation_type, local, where)
        if isinstance(stages, Unknown):
            best = dict.fromkeys(variables, stages)
        else:
            best = {x: stages[-1][x] for x in variables}
            if local:
                self._record_local(expr, best, relation_type, where, label)
            else:
                self._record_global(expr, stages, relation_type, where, label)
            self._record_membership(best, where)
            self._record_answer(f"local {kind}" if local else kind, expr, best, where, earlier)
        return best[given] if isinstance(given, sp.Symbol) else tuple(best.values())

    def _optimise_in_turn(
        self,
        expr: sp.Expr,
        variables: Sequence[sp.Symbol],
        relation_type: type,
        local: bool,
        where: Domain,
    ) -> list[Values] | Unknown:
        """Optimise the variables in turn, each for fixed values of those that remain.

        Return the values that are known at each stage, from none to all.
        """
        stages: list[Values] = [{}]
        while remaining := [x for x in variables if x not in stages[-1]]:
            profile, roots = written.substitute(expr, stages[-1]), {}
            for x in remaining:
                is_last = remaining == [x]
                value = self._run_task(
                    solving.optimum,
                    profile,
                    where,
                    x,
                    relation_type,
                    local,
                    is_last,
                    without=stages[-1],
                )
                if isinstance(value, Unknown):
                    return value
                if not isinstance(value, Root):
                    stages.append(_add_value(stages[-1], x, value))
                    break
                roots[x] = value
            else:
                # None has a closed form, so each is a root. Where the earlier variables are
                # stationary, the derivative of the profile is the partial derivative.
                for x, root in roots.items():
                    later = remaining[remaining.index(x) + 1 :]
                    root = Root(written.substitute(root.function, stages[-1]), *root.limits)
                    stages.append(
                        _add_value(stages[-1], x, self._define_marked(x, root, "hat", *later))
                    )
        return stages

    def _record_global(
        self,
        expr: sp.Expr,
        stages: list[Values],
        relation_type: type[sp.Basic],
        where: Domain,
        label: str | None,
    ) -> None:
        """Record a chain of bounds, one for each stage, that needs a proof."""
        rows = []
        for before, after in pairwise(stages):
            *_, (x, value) = after.items()
            reason = f"the {solving.optimum_name(relation_type)} over {x}"
            reason += f" is at {as_text(value)}" if value.is_Atom else ""
            bound = written.build(
                relation_type, [written.substitute(expr, at) for at in (before, after)]
            )
            last = label if after is stages[-1] else None
            rows.append(
                self._step_at(bound, where, before, reason=reason, label=last, needs_proof=True)
            )
        self.entries.append(report.Calculation(rows, where))

    def _record_local(
        self,
        expr: sp.Expr,
        best: Values,
        relation_type: type[sp.Basic],
        where: Domain,
        label: str | None,
    ) -> None:
        """Record that the gradient is zero and the Hessian definite."""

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
        kind = solving.optimum_name(relation_type)
        for k in range(1, len(order) + 1):
            # Sylvester's criterion: the leading minors are positive, or alternate from negative.
            sign = sp.Lt if relation_type is sp.Le and k % 2 else sp.Gt
            minor = written.build(sign, [determinant(hessian[:k, :k]), sp.S.Zero])
            if k < len(order):
                self._record(minor, where, best, reason="a leading minor of the Hessian")
            else:
                self._record(minor, where, best, reason=f"so it is a local {kind}", label=label)

    def _record_answer(
        self,
        kind: str,
        subject: sp.Basic,
        found: Values,
        where: Domain,
        earlier: list[report.Entry],
    ) -> None:
        """Record the answer. Its grounds are all the entries except the `earlier` ones."""
        grounds = tuple(each for each in self.entries if not any(each is e for e in earlier))
        self.entries.append(report.Answer(kind, subject, found, where, grounds))

    def _define_marked(self, x: sp.Symbol, value: sp.Expr, mark: str, *given: sp.Symbol) -> sp.Expr:
        """Define the value as x with the mark "hat" or "star", as a function of those `given`."""
        if latex := self.notation.get(x.name):
            latex = rf"\hat{{{latex}}}" if mark == "hat" else f"{{{latex}}}^{{*}}"
        return self.define(f"{x.name}_{mark}", given, value, latex=latex)()

    def _record_membership(self, values: Values, where: Domain) -> None:
        """Record that the values meet the conditions on their variables, unless it is obvious."""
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
        """Make a step about these values, free of the conditions on their variables."""
        step = self._step(relation, where, **details)
        domain = step.claim.domain.without(*map(str, values))
        # A step about a root is claimed wherever that exists.
        domain = replace(domain, where_defined=unfold(relation).has(Root))
        return replace(step, claim=replace(step.claim, domain=domain))


def _add_value(values: Values, x: sp.Symbol, value: sp.Expr) -> Values:
    """Add the value of x, and substitute it into the earlier values."""
    earlier = {v: written.evaluated(written.substitute(e, {x: value})) for v, e in values.items()}
    return {v: min(e, sp.factor(e), key=size) for v, e in earlier.items()} | {x: value}


def _is_an_end_of_a_root(condition: sp.Basic) -> bool:
    """Whether the condition only bounds a root by one of its ends, as holds by definition."""
    if not isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge):
        return False
    low, high = condition.lts, condition.gts
    if isinstance(high, Root):
        ((_, lower_end, _),) = high.limits
        if lower_end == low:
            return True
    if isinstance(low, Root):
        ((_, _, upper_end),) = low.limits
        return bool(upper_end == high)
    return False
