r"""Stated distributions, such as `X \sim N(\mu, \sigma^2)`, and what they give meaning to."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import sympy as sp

from sharpen_sym.model import written
from sharpen_sym.model.distributions import Family, P, X, families
from sharpen_sym.model.domain import Domain
from sharpen_sym.model.printing import as_text
from sharpen_sym.refereeing.shapes import is_call, split_given

_NAMES = {
    "normal": "N N_cal Normal Norm Gaussian",
    "lognormal": "LogNormal Lognormal LN LN_cal",
    "uniform": "U U_cal Unif Uniform",
    "exponential": "Exp Expo Exponential",
    "gamma": "Gam Ga Gamma",
    "chi2": "chi",
    "beta": "Bet Be Beta",
    "t": "t",
    "f": "F",
    "cauchy": "Cauchy",
    "laplace": "Laplace Lap",
    "logistic": "Logistic",
    "weibull": "Weibull",
    "bernoulli": "Bern Ber Bernoulli",
    "binomial": "Bin Binom Binomial B",
    "poisson": "Poiss Pois Poi Po Poisson",
    "geometric": "Geo Geom Geometric",
}
_FAMILY = {name: family for family, names in _NAMES.items() for name in names.split()}
_PROBABILITY = ("P", "Pr", "p", "Prob")
_OF_A_VARIABLE = re.compile(r"([fpFQM])_(.+)")


@dataclass(frozen=True)
class Law:
    family: Family
    values: tuple[sp.Expr, ...]
    shift: int = 0  # a geometric variable may count from 0

    def __str__(self) -> str:
        pairs = zip(self.family.parameters, self.values, strict=True)
        listed = ", ".join(f"{name.name} = {as_text(value)}" for name, value in pairs)
        return f"{self.family.name}({listed})" + " from 0" * bool(self.shift)

    def at(self, formula: sp.Basic, x: sp.Expr = sp.S.Zero) -> sp.Basic:
        x = written.add(x, sp.Integer(self.shift)) if self.shift else x
        values = zip((X, P, *self.family.parameters), (x, x, *self.values), strict=True)
        return written.substitute(formula, dict(values))

    @property
    def support(self) -> list[sp.Expr]:
        return [self.at(sp.S(end) - self.shift) for end in self.family.support]

    @property
    def valid(self) -> Domain:
        conditions = [self.at(condition) for condition in self.family.valid]
        count = self.values[:1] if self.family.name == "binomial" else ()
        return Domain(
            tuple(c for c in conditions if c.free_symbols and not c.has(sp.Indexed)),
            frozenset(n.name for n in count if n.is_Symbol),
        )

    def range_of(self, x: sp.Expr) -> Domain:
        low, high = self.support
        above, below = (sp.Ge, sp.Le) if self.family.discrete else (sp.Gt, sp.Lt)
        ends = [written.build(h, [x, end]) for h, end in ((above, low), (below, high))]
        whole = [x.name] if self.family.discrete and x.is_Symbol else []
        return Domain(tuple(c for c in ends if not c.rhs.is_infinite), frozenset(whole))

    def mean(self, function: Callable[[sp.Expr], sp.Expr], variable: sp.Symbol) -> sp.Expr:
        weighted = written.multiply(function(variable), self.at(self.family.density, variable))
        head = sp.Sum if self.family.discrete else sp.Integral
        return written.build(head, [weighted, (variable, *self.support)])

    def cdf(self, x: sp.Expr) -> sp.Expr:
        return self.at(_in_full(self.family.name, "cdf"), x)

    def pdf(self, x: sp.Expr) -> sp.Expr:
        return self.at(_in_full(self.family.name, "pdf"), x)


@cache
def _in_full(name: str, formula: str) -> sp.Expr:
    """The formula with its cases outside the support."""
    family = families()[name]
    return getattr(family, formula)(X, *family.parameters)


def laws_named(name: str, values: Sequence[sp.Expr]) -> list[Law]:
    """One law for each parametrisation in common use, the likeliest first."""
    if name not in _FAMILY or not all(isinstance(value, sp.Expr) for value in values):
        return []
    family = families()[_FAMILY[name]]
    if len(values) != len(family.parameters):
        return []
    *first, last = values
    lasts = [last]
    if family.name in ("normal", "lognormal"):
        root = written.power(last, sp.S.Half)
        if last.is_Pow and last.exp == 2:
            lasts = [last.base]
        elif last != 1:
            lasts = [root, last, written.divide(sp.S.One, root)]
    elif family.name in ("exponential", "gamma") and last != 1:
        lasts.append(written.divide(sp.S.One, last))
    laws = [Law(family, (*first, value)) for value in lasts]
    if family.name == "weibull":
        laws.append(Law(family, (last, *first)))
    return laws + [Law(family, (last,), 1)] * (family.name == "geometric")


def laws_of(expr: sp.Expr) -> list[Law]:
    r"""The laws that the right side of `\sim` may mean."""
    if expr.is_Pow and expr.exp == 2:
        return laws_of(expr.base) if str(expr.base).startswith("chi") else []
    if isinstance(expr, sp.log) and is_call(expr.args[0]):
        normal = _FAMILY.get(expr.args[0].name) == "normal"
        return laws_named("LN", expr.args[0].args) if normal else []
    if expr.is_Symbol and expr.name.startswith(("chi_", "t_")):
        name, _, df = expr.name.partition("_")
        return laws_named(name, [sp.Integer(df) if df.isdecimal() else sp.Symbol(df)])
    if isinstance(expr, sp.Indexed):
        return laws_named(expr.base.name, expr.indices)
    if expr.is_Mul and len(expr.args) == 2 and expr.args[0].is_Symbol:
        return laws_named(expr.args[0].name, expr.args[1:])
    heads = {sp.uppergamma: "Gamma", sp.beta: "Beta"}
    return laws_named(expr.name if is_call(expr) else heads.get(expr.func, ""), expr.args)


def density_laws(call: sp.Basic) -> list[Law]:
    """For a density written as `N(x; mu, sigma^2)`."""
    before, after = split_given(call)
    ambiguous = call.name in ("F", "B", "U")
    return laws_named(call.name, after) if len(before) == 1 and not ambiguous else []


def variable_key(expr: sp.Basic) -> str:
    """`X_i` and the element `X[j]` have the same law."""
    return (
        f"{expr.base.name}_i" if isinstance(expr, sp.Indexed) else re.sub("_[jk]$", "_i", str(expr))
    )


def meaning(call: sp.Basic, law_of: Callable[[str], Law | None]) -> sp.Expr | None:
    """`f_X(x)`, `F_X(x)`, `median(X)` or `P(X ≤ x)`, where X has a stated distribution."""
    if len(call.args) != 1:
        return None
    (x,) = call.args
    if call.name in _PROBABILITY and x.is_Relational and (law := law_of(variable_key(x.lhs))):
        return _probability(law, x)
    if call.name in ("median", "med", "Median") and (law := law_of(variable_key(x))):
        return None if law.family.inverse is None else law.at(law.family.inverse, sp.S.Half)
    named = _OF_A_VARIABLE.fullmatch(call.name)
    if not (named and isinstance(x, sp.Expr) and (law := law_of(named[2]))):
        return None
    if named[1] == "M":
        variable = sp.Symbol(f"{named[2]}'")
        return law.mean(lambda at: written.build(sp.exp, [written.multiply(x, at)]), variable)
    if named[1] == "Q":
        return None if law.family.inverse is None else law.at(law.family.inverse, x)
    return law.cdf(x) if named[1] == "F" else law.pdf(x)


def _probability(law: Law, event: sp.Basic) -> sp.Expr | None:
    x = event.rhs
    below = written.subtract(law.cdf(x), law.pdf(x)) if law.family.discrete else law.cdf(x)
    values: Mapping[type, sp.Expr | None] = {
        sp.Eq: law.pdf(x) if law.family.discrete else None,
        sp.Le: law.cdf(x),
        sp.Lt: below,
        sp.Gt: written.subtract(sp.S.One, law.cdf(x)),
        sp.Ge: written.subtract(sp.S.One, below),
    }
    return values.get(event.func)
