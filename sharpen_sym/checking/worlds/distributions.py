"""The named families, as terms in their parameters."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import sympy as sp

from sharpen_sym.catalog import distributions
from sharpen_sym.catalog.functions import ROWS
from sharpen_sym.checking.worlds import moments
from sharpen_sym.expr import conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.conventions import Choices
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Unsupported

_CONSTANTS = {sp.pi: t.PI, sp.E: t.EULER, sp.oo: t.INFINITY, -sp.oo: t.negated(t.INFINITY)}
_PLACEHOLDERS = (sp.Dummy("first"), sp.Dummy("second"))


class Law(NamedTuple):
    density: Term  # inside the support
    low: Term
    high: Term
    valid: tuple[Term, ...]  # each is 1 where the parameters are allowed
    discrete: bool
    family: str
    parameters: tuple[Term, ...]  # as `moments` takes them
    shift: Term = t.ZERO  # The variable is the family's, less this.

    def moment(self, order: int) -> Term:
        """Of the family's variable."""
        return _filled(moments.RAW[self.family], self.parameters, order)

    def looked_up(self, table: Mapping[str, Callable[..., sp.Expr]]) -> Term:
        """This law's entry in one of the tables of `moments`."""
        return _filled(table[self.family], self.parameters)

    @property
    def bulk(self) -> tuple[Term, Term]:
        """A centre of the mass, and its spread about that."""
        if self.family in moments.CENTRE:
            return self.looked_up(moments.CENTRE), self.looked_up(moments.SPREAD)
        mean, square = self.moment(1), self.moment(2)
        return mean, t.Power(t.minus(square, t.Times(mean, mean)), t.HALF)


@cache
def _filled(formula: Callable[..., sp.Expr], parameters: tuple[Term, ...], *leading: int) -> Term:
    values = dict(zip(_PLACEHOLDERS, parameters, strict=False))
    return _term(formula(*leading, *values), _CONSTANTS | values)


def _term(expr: sp.Basic, values: dict[sp.Basic, Term]) -> Term:
    if expr in values:
        return values[expr]
    if expr.is_Rational:
        return t.Quotient(t.whole(expr.p), t.whole(expr.q)) if expr.q > 1 else t.whole(expr.p)
    args = [_term(arg, values) for arg in expr.args]
    if expr.is_Relational:
        return t.Indicator(*args, name={">=": "≥", "<=": "≤"}.get(expr.rel_op, expr.rel_op))
    kind = {sp.Add: t.Plus, sp.Mul: t.Times, sp.Pow: t.Power}.get(expr.func)
    return kind(*args) if kind else t.builtin(ROWS[expr.func].name, *args)


def variance_of(pdf: Term, choices: Choices) -> Term:
    """Of a normal law."""
    _, _, spread = pdf.args
    choice = choices[conventions.SPREAD] if conventions.SPREAD.bears_on(pdf) else "variance"
    exponent = {"standard deviation": t.TWO, "precision": t.MINUS_ONE}.get(choice)
    return t.Power(spread, exponent) if exponent else spread


def law_of(pdf: Term, choices: Choices) -> Law:
    value, *parameters = pdf.args
    shift = t.ZERO
    match pdf.name, parameters:
        case "normal", [mean, _]:
            parameters = [mean, t.Power(variance_of(pdf, choices), t.HALF)]
        case "lognormal", [mean, t.Power((spread, t.TWO))]:
            parameters = [mean, spread]
        case "gamma", [shape, second] if choices[conventions.GAMMA] == "scale":
            parameters = [shape, t.Quotient(t.ONE, second)]
        case "exponential", [only] if choices[conventions.EXPONENTIAL] == "mean":
            parameters = [t.Quotient(t.ONE, only)]
        case "inverse gamma", [_, _]:
            gamma = _law("gamma", t.Quotient(t.ONE, value), *parameters)
            density = t.Quotient(gamma.density, t.Power(value, t.TWO))
            return gamma._replace(density=density, family=pdf.name)
        case "geometric", [_] if choices[conventions.GEOMETRIC] == "0":
            value, shift = t.Plus(value, t.ONE), t.ONE
    law = _law(pdf.name, value, *parameters)
    return law if shift is t.ZERO else law._replace(low=t.minus(law.low, shift), shift=shift)


@cache
def _law(name: str, value: Term, *parameters: Term) -> Law:
    family = distributions.families().get(name)
    if family is None or len(parameters) != len(family.parameters):
        raise Unsupported(f"this form of the {name} law is not known")
    values = _CONSTANTS | dict(
        zip((distributions.X, *family.parameters), (value, *parameters), strict=True)
    )
    low, high = (_term(sp.S(end), values) for end in family.support)
    valid = tuple(_term(condition, values) for condition in family.valid)
    return Law(_term(family.density, values), low, high, valid, family.discrete, name, parameters)


def normal_density(pdf: Term, choices: Choices, dimension: int) -> Term:
    """Of a vector."""
    gap, variance = t.minus(*pdf.args[:2]), variance_of(pdf, choices)
    spread = t.Plus(variance, t.Times(t.ZERO, gap, t.builtin("transpose", gap)))  # I gets its size
    form = t.Times(t.builtin("transpose", gap), t.Power(spread, t.MINUS_ONE), gap)
    volume = t.Times(t.Power(t.Times(t.TWO, t.PI), t.whole(dimension)), t.builtin("det", spread))
    return t.Quotient(t.builtin("exp", t.negated(t.Times(t.HALF, form))), t.Power(volume, t.HALF))
