"""Find the programs of a model, for its value and then for each order of derivatives.

A *model* is a formula with sums over data, integrals or roots, and a *part* is one of these or a
derivative of one. A *stage* computes parts, and an *output* is the value or a derivative of the
model, written in the parts. Take `log(sum(exp(b*x_i), i, 1, n))`, with its derivative by b:

1. `Breakdown` names the parts, S = Σ exp(b x_i) and S′ = Σ x_i exp(b x_i), and gives the outputs,
   log(S) and S′/S.
2. `_prepare` finds each part's programs, through `summands`, `integrands` or `residuals`.
3. `_outer_program` finds a program for each output.
4. `_stages_in_order` puts S and S′ into one stage, a single pass over x.

The planner keeps what it finds for the next order. A new kind of part needs a branch in `_prepare`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits

from sharpen_sym.export.error.space import Space, space_of
from sharpen_sym.export.ir import forms
from sharpen_sym.export.ir.graph import ONE, Op, argument, call, replace
from sharpen_sym.export.ir.lowering import lower
from sharpen_sym.export.models import observations, residuals, smooth
from sharpen_sym.export.models.fitting import Fitter, Survey
from sharpen_sym.export.models.integrands import Integrand
from sharpen_sym.export.models.parts import Breakdown, By, Part
from sharpen_sym.export.models.stages import Plan, Quadrature, Solution, Stage, Summation
from sharpen_sym.export.models.summands import Summand
from sharpen_sym.runtime.methods import EPSILON
from sharpen_sym.symbolic import written
from sharpen_sym.symbolic.domain import Domain
from sharpen_sym.symbolic.nodes import Root

_BUDGET = 600  # how many forms the searches may try, for each order of derivatives


def _merge_sums(formula: sp.Expr) -> sp.Expr:
    """Join the sums over the same data into one, with products as sums of logarithms.

    What stands outside any sum is shared out among the terms.
    """
    terms: dict[sp.Tuple, list[sp.Expr]] = defaultdict(list)
    outside = []
    for factors, piece in _additive_terms(written.transform(formula, _by_logarithms), ()):
        if isinstance(piece, sp.Sum):
            terms[piece.limits[0]].append(_product(*factors, piece.function))
        else:
            outside.append(_product(*factors, piece))
    for piece in [piece for piece in outside if terms and not piece.has(ExprWithLimits)]:
        # If it can, it joins a sum whose length it mentions.
        limit = max(terms, key=lambda limit: _length(limit).name in written.names(piece))
        terms[limit].append(piece / _length(limit))
        outside.remove(piece)
    sums = [written.build(sp.Sum, [_total(*some), limit]) for limit, some in terms.items()]
    return _total(*sums, *outside)


def _length(limit: sp.Tuple) -> sp.Symbol:
    _index, _first, length = limit
    return length


def _product(*factors: sp.Expr) -> sp.Expr:
    return written.multiply(*factors) if len(factors) > 1 else factors[0]


def _total(*terms: sp.Expr) -> sp.Expr:
    return written.add(*terms) if len(terms) > 1 else terms[0]


def _log(expr: sp.Expr) -> sp.Expr:
    return written.build(sp.log, [expr])


def _by_logarithms(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, sp.Product):
        return node
    return written.build(sp.exp, [written.build(sp.Sum, [_log(node.function), *node.limits])])


def _additive_terms(
    expr: sp.Expr, factors: tuple[sp.Expr, ...]
) -> Iterator[tuple[tuple[sp.Expr, ...], sp.Expr]]:
    """Split an expression with sums into terms, each with the factors in front of it."""
    holding = [arg for arg in expr.args if arg.has(ExprWithLimits)]
    is_log = expr.func is sp.log and len(expr.args) == 1
    (inner,) = expr.args if is_log else (sp.S.One,)
    if not expr.has(sp.Sum):
        yield factors, expr
    elif expr.is_Add:
        for term in expr.args:
            yield from _additive_terms(term, factors)
    elif expr.is_Mul and len(holding) == 1:
        yield from _additive_terms(
            holding[0], (*factors, *(f for f in expr.args if f not in holding))
        )
    elif inner.func is sp.exp:
        yield from _additive_terms(inner.exp, factors)
    elif inner.is_Mul and inner.has(sp.exp):
        for factor in inner.args:
            yield from _additive_terms(_log(factor), factors)
    else:
        yield factors, expr


def _is_positive_product(survey: Survey) -> bool:
    factors = survey.form.args if survey.form.is_Mul else ()
    return bool(factors) and all(forms.name_of(x) == "exp" or survey.sign(x) > 0 for x in factors)


class Planner:
    """Makes the plans of one formula.

    Its `domain` narrows as the parts show where they have no real value.
    """

    def __init__(
        self, formula: sp.Expr, lengths: Mapping[str, str], space: Space, wrt: Sequence[str]
    ) -> None:
        self.breakdown = Breakdown(_merge_sums(formula), wrt)
        self.domain, self._names, self._lengths = space.domain, set(space.names), lengths
        # The logarithm of a factor is ours, so what it needs is no part of the domain.
        self._may_narrow = not formula.has(sp.Product)
        self._summands: dict[sp.Sum, Summand] = {}
        self._integrands: dict[sp.Integral, Integrand] = {}
        self._term_programs: dict[str, list[Op]] = {}  # the thorough one and the quick one
        self._stages: dict[str, Quadrature | Solution] = {}
        self._outputs: dict[sp.Expr, Op] = {}
        self._integrals: dict[sp.Symbol, sp.Expr] = {}  # each integral, as a form of its results
        self._positive: set[str] = set()  # the integrals of an exponential alone

    def plan(self, wanted: Sequence[By], bound: float) -> Plan:
        """The plan for the wanted derivatives, where `()` is the value. `bound` is in ulps."""
        outputs = self.breakdown.outputs(wanted)
        parts = self.breakdown.needed(outputs)
        jobs: dict[sp.Expr, dict[str, Part]] = defaultdict(dict)
        for name, part in parts.items():
            if name not in self._term_programs and name not in self._stages:
                jobs[part.node][name] = part
        fresh = [expr for expr in dict.fromkeys(outputs) if expr not in self._outputs]
        compound = [expr for expr in fresh if expr.args]
        # An output is short and runs once for each call, so it gets half of a part's share.
        budget = _BUDGET / max(len(jobs) + len(compound) / 2, 1)
        output_budget = min(budget / 2, _BUDGET / 4)
        for node, some in jobs.items():
            self._prepare(node, some, budget)
        for expr in fresh:
            self._outputs[expr] = self._outer_program(expr, output_budget)
        return Plan(
            tuple(self._stages_in_order(parts)), tuple(self._outputs[x] for x in outputs), bound
        )

    def _prepare(self, node: sp.Expr, parts: Mapping[str, Part], budget: float) -> None:
        """Find the programs of these parts: the node, or derivatives of it."""
        if isinstance(node, sp.Sum):
            if node not in self._summands:
                elements = observations.elements_of(self._lengths, _length(node.limits[0]).name)
                self._summands[node] = Summand(node.function, self._with_counts, elements)
                self._narrow(self._summands[node].survey.space.domain)
            found = self._summands[node].programs([part.orders for part in parts.values()], budget)
            for name, both in zip(parts, found, strict=True):
                guarded = (self._summands[node].survey.guard(op, self.domain) for op in both)
                self._term_programs[name] = [*map(self._with_integrals, guarded)]
        elif isinstance(node, Root):
            (name,) = parts
            stage, domain = residuals.solution(name, node, self.domain, budget / 2)
            self._narrow(domain)
            self._stages[name] = stage.with_programs(self._with_integrals)
        else:
            self._prepare_integral(node, parts, budget / len(parts))

    def _prepare_integral(self, node: sp.Expr, parts: Mapping[str, Part], budget: float) -> None:
        """Find the stages of an integral and its derivatives.

        So that nothing overflows, a stage gives the integral as exp(level) times a result of
        moderate size. The change of variable adds a factor, the width.
        """
        if node not in self._integrands:
            self._integrands[node] = Integrand(node, self.domain)
            self._narrow(self._integrands[node].domain)
        integrand = self._integrands[node]
        for name, part in parts.items():
            stage = integrand.stage(name, part.orders, budget)
            self._stages[name] = stage.with_programs(self._with_integrals)
            if stage.factor is ONE:
                self._positive.add(name)
            own, level = sp.Symbol(name), sp.Symbol(f"{name} level")
            width = written.substitute(forms.meaning(integrand.width), self._integrals)
            self._integrals[own] = written.multiply(written.build(sp.exp, [level]), own, width)

    def _with_integrals(self, program: Op) -> Op:
        """Write each integral in the program as exp(level) times its result and its width."""
        areas = self._integrals.items()
        return replace(
            program, {argument(x.name): lower(forms.from_expression(y)) for x, y in areas}
        )

    def _outer_program(self, expr: sp.Expr, budget: float) -> Op:
        """The program that computes an output from the results of the stages."""
        expr = written.substitute(expr, self._integrals)
        if not expr.args or not written.names(expr):
            return lower(forms.from_expression(expr))
        positive = [sp.Symbol(x) for x in sorted(written.names(expr) & self._positive)]
        survey = Survey(expr, self._with_roots().given(*(x > 0 for x in positive)))
        # Only the value narrows the domain: a derivative may be missing where the value exists.
        if not self._outputs:
            self._narrow(survey.space.domain)
        fitter = Fitter(survey.space, survey.space.names, budget)
        if positive and _is_positive_product(survey):
            # By logarithms, since its factors may leave the range of floats where it does not.
            found = call("exp", fitter.fit([smooth.logarithm(survey.form, survey.sign)], EPSILON))
        else:
            found = fitter.fit([survey.form, survey.plain])
        return survey.guard(found, self.domain)

    def _with_roots(self) -> Domain:
        """The domain, in which the symbol of each root lies between that root's limits."""
        domain = self._with_counts
        for name, part in self.breakdown.parts.items():
            if isinstance(part.node, Root):
                outer = space_of(written.names(part.node), domain)
                _, low, high = part.node.limits[0]
                domain &= residuals.inside(sp.Symbol(name), low, high, outer)
        return domain

    def _narrow(self, domain: Domain) -> None:
        if self._may_narrow:
            self.domain &= domain.without(*domain.names - self._names, *self._lengths.values())

    @property
    def _with_counts(self) -> Domain:
        """The domain, with each length a positive integer."""
        counts = frozenset(self._lengths.values())
        at_least_one = [sp.Symbol(n) >= 1 for n in sorted(counts)]
        return self.domain.given(*at_least_one) & Domain(integers=counts)

    def _stages_in_order(self, parts: Mapping[str, Part]) -> Iterator[Stage]:
        """The stages, each after those it needs.

        Sums over the same data share a pass if they can.
        """
        depths: dict[str, int] = {}
        for name, part in parts.items():
            depths[name] = 1 + max([depths.get(x, 0) for x in written.names(part.node)], default=0)
        for depth in sorted(set(depths.values())):
            passes: dict[str, list[str]] = defaultdict(list)
            for name in (name for name in parts if depths[name] == depth):
                if name in self._stages:
                    yield self._stages[name]
                else:
                    passes[_length(parts[name].node.limits[0]).name].append(name)
            for length, names in passes.items():
                yield self._summation(length, names)

    def _summation(self, length: str, names: Sequence[str]) -> Summation:
        """The stage that adds up the named parts, in one pass over the data of this length."""
        elements = observations.elements_of(self._lengths, length)
        others = {observations.element(name) for name in self._lengths}.difference(elements)
        needs = space_of(self._names - others, self.domain).needs
        parts = {name: self.breakdown.parts[name] for name in names}
        orders = {name: part.orders for name, part in parts.items()}
        predictors = {
            op: None for part in parts.values() for op in self._summands[part.node].predictors
        }
        terms, quick = {}, {}
        for name in names:
            terms[name], quick[name] = self._term_programs[name]
        return Summation(length, tuple(elements), terms, quick, needs, orders, tuple(predictors))
