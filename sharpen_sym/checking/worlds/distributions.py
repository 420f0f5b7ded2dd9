"""The distributions and formulas of the catalogue, as terms that a world can evaluate.

A *world* is a small seeded model that gives values to the symbols of a formula. A *term* is a
node of that formula. The catalogue has SymPy expressions, and `_term` converts them to terms.

A `pdf` is a density term whose args are the value and then the parameters, as the author wrote
them. `Choices` says how to read those, such as whether the b of Gamma(a, b) is a rate or a scale.
`law_of` converts them to the parameters of the catalogue's `Family`.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import sympy as sp

from sharpen_sym.catalog import functions
from sharpen_sym.catalog.distributions import families
from sharpen_sym.catalog.family import Family, X
from sharpen_sym.expr import conventions
from sharpen_sym.expr import terms as t
from sharpen_sym.expr.conventions import Choices
from sharpen_sym.expr.terms import Term
from sharpen_sym.numerics.values import Unsupported
from sharpen_sym.symbolic.definition import unfold
from sharpen_sym.symbolic.nodes import SIGNS

_CONSTANTS = {sp.pi: t.PI, sp.E: t.EULER, sp.oo: t.INFINITY, -sp.oo: t.negated(t.INFINITY)}
_CONSTANTS[sp.true] = t.ONE
_ARITHMETIC = {sp.Add: t.Plus, sp.Mul: t.Times, sp.And: t.Times, sp.Pow: t.Power}


class Law(NamedTuple):
    """A distribution of one number."""

    density: Term  # inside the support
    low: Term
    high: Term
    valid: tuple[Term, ...]  # each is 1 where the parameters are allowed
    family: Family
    parameters: tuple[Term, ...]  # as the family takes them
    shift: Term = t.ZERO  # The variable is the family's, less this.

    @property
    def discrete(self) -> bool:
        return self.family.discrete

    def filled(self, formula: sp.Expr) -> Term:
        """One of the family's formulas, at these parameters."""
        return _filled(formula, self.family, self.parameters)

    def moment(self, order: int) -> Term:
        """Of the family's variable."""
        return self.filled(_moment(self.family, order))

    @property
    def bulk(self) -> tuple[Term, Term]:
        """A centre of the mass, and its spread about that."""
        if self.family.bulk:
            centre, spread = map(self.filled, self.family.bulk)
            return centre, spread
        mean, square = self.moment(1), self.moment(2)
        return mean, t.Power(t.minus(square, t.Times(mean, mean)), t.HALF)


@cache
def _moment(family: Family, order: int) -> sp.Expr:
    if family.moment is None:
        raise Unsupported(f"the moments of the {family.name} law are not known")
    return family.moment(order)


@cache
def _filled(formula: sp.Expr, family: Family, parameters: tuple[Term, ...]) -> Term:
    return _term(formula, _CONSTANTS | dict(zip(family.parameters, parameters, strict=True)))


@lru_cache(maxsize=1_000)
def spelled_out(call: Term) -> Term:
    """What a `Builtin` that names a formula, such as `dgamma(x, a)`, stands for."""
    values = {sp.Dummy(): arg for arg in call.args}
    try:
        return _term(unfold(functions.apply(call.name, [*values])), _CONSTANTS | values)
    except TypeError as failure:
        raise Unsupported(f"cannot call {call.name}: {failure}") from None


def _term(expr: sp.Basic, values: dict[sp.Basic, Term]) -> Term:
    if expr in values:
        return values[expr]
    if expr.is_Rational:
        return t.Quotient(t.whole(expr.p), t.whole(expr.q)) if expr.q > 1 else t.whole(expr.p)
    if isinstance(expr, sp.Piecewise):
        return t.Cases(*(_term(part, values) for case in expr.args for part in case))
    if isinstance(expr, sp.hyper):
        name, parts = f"{len(expr.ap)}F{len(expr.bq)}", (*expr.ap, *expr.bq, expr.argument)
        return t.builtin(name, *(_term(part, values) for part in parts))
    if expr.func not in (*SIGNS, *_ARITHMETIC, *functions.ROWS):
        raise Unsupported(f"{expr.func.__name__} is not evaluated beside matrices or moments")
    args = [_term(arg, values) for arg in expr.args]
    if expr.func in SIGNS:
        return t.Indicator(*args, name=SIGNS[expr.func])
    kind = _ARITHMETIC.get(expr.func)
    return kind(*args) if kind else t.builtin(functions.ROWS[expr.func].name, *args)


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
        case "geometric", [_] if choices[conventions.GEOMETRIC] == "0":
            value, shift = t.Plus(value, t.ONE), t.ONE
    law = _law(pdf.name, value, *parameters)
    return law if shift is t.ZERO else law._replace(low=t.minus(law.low, shift), shift=shift)


@cache
def _law(name: str, value: Term, *parameters: Term) -> Law:
    family = families().get(name)
    if family is None or len(parameters) != len(family.parameters):
        raise Unsupported(f"this form of the {name} law is not known")
    values = _CONSTANTS | dict(zip((X, *family.parameters), (value, *parameters), strict=True))
    low, high = (_term(sp.S(end), values) for end in family.support)
    valid = tuple(_term(condition, values) for condition in family.valid)
    return Law(_term(family.density, values), low, high, valid, family, parameters)


def normal_density(pdf: Term, choices: Choices, dimension: int) -> Term:
    """Of a vector."""
    gap, variance = t.minus(*pdf.args[:2]), variance_of(pdf, choices)
    spread = t.Plus(variance, t.Times(t.ZERO, gap, t.builtin("transpose", gap)))  # I gets its size
    form = t.Times(t.builtin("transpose", gap), t.Power(spread, t.MINUS_ONE), gap)
    volume = t.Times(t.Power(t.Times(t.TWO, t.PI), t.whole(dimension)), t.builtin("det", spread))
    return t.Quotient(t.builtin("exp", t.negated(t.Times(t.HALF, form))), t.Power(volume, t.HALF))
